// Packs a file with Draco: draco.mjs INPUT OUTPUT.
import { NodeIO } from "@gltf-transform/core";
import { ALL_EXTENSIONS, KHRDracoMeshCompression } from "@gltf-transform/extensions";
import draco from "draco3dgltf";

const io = new NodeIO()
  .registerExtensions(ALL_EXTENSIONS)
  .registerDependencies({ "draco3d.encoder": await draco.createEncoderModule() });
const document = await io.read(process.argv[2]);
document.createExtension(KHRDracoMeshCompression).setRequired(true);
await io.write(process.argv[3], document);
