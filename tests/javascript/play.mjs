// Plays a VRM with no textures in three-vrm: play.mjs FILE POSE..., each pose a JSON table of expressions' weights.
// A pose's `yaw` is no expression: it makes the model look that many degrees to its left.
// Prints the positions of all vertices, by mesh, in each pose.
import fs from "node:fs";
import { VRMLoaderPlugin } from "@pixiv/three-vrm";
import { Vector3 } from "three";
import { GLTFLoader } from "three/examples/jsm/loaders/GLTFLoader.js";

const loader = new GLTFLoader().register((parser) => new VRMLoaderPlugin(parser));
const { vrm } = (await loader.parseAsync(new Uint8Array(fs.readFileSync(process.argv[2])).buffer, "")).userData;
const poses = process.argv.slice(3).map((pose) => {
  vrm.expressionManager.resetValues();
  for (const [name, weight] of Object.entries(JSON.parse(pose))) vrm.expressionManager.setValue(name, weight);
  if ("yaw" in JSON.parse(pose) && vrm.lookAt) {
    vrm.lookAt.yaw = JSON.parse(pose).yaw;
    vrm.lookAt.update(0);
  }
  vrm.expressionManager.update();
  const meshes = {};
  vrm.scene.traverse((mesh) => {
    if (!mesh.isMesh) return;
    const length = mesh.geometry.attributes.position.count;
    meshes[mesh.name] = Array.from({ length }, (_, index) => mesh.getVertexPosition(index, new Vector3()).toArray());
  });
  return meshes;
});
console.log(JSON.stringify(poses));
