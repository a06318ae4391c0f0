"""What must hold for any head: exactness, invariance, symmetry, clean zeros and honest reuse."""

from dataclasses import replace

import numpy as np
import pytest
from face_checks import dense, norms, relative_error, width
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from expression_transfer.pipeline.typical_mixes import typical_mixes
from expression_transfer.solver import Face, Motion, Role, Settings, Solver, TransferError, transfer
from expression_transfer.solver.detection import complete_marks
from expression_transfer.solver.model.stepping import finished
from tools.heads import flat_split, seam_split, shuffled, subdivided

SOME = ("jawOpen", "mouthSmileLeft", "browInnerUp", "eyeSquintRight", "mouthFunnel")


@pytest.mark.parametrize(
    ("copy", "same_topology", "most_error"),
    [(lambda head: head, True, 0.005), (shuffled, False, 0.02), (lambda head: subdivided(head, False), False, 0.03)],
)
def test_a_face_gets_its_own_keys_back(built_in, copy, same_topology, most_error):
    head = copy(built_in)
    result = transfer(built_in.face(), head.face(), keys=SOME)
    skin = head.having(Role.SKIN)
    found = {name: offsets[skin] for name, offsets in dense(result, head).items()}
    assert result.same_topology == same_topology
    assert relative_error(found, {name: head.keys[name][skin] for name in SOME}) < most_error


def test_a_copy_gets_its_own_keys_back_though_its_rims_are_on_other_loops(built_in):
    head = subdivided(built_in, False)
    marks = complete_marks(head.face(marked=False)).marks
    assert not np.intersect1d(marks["lid_upper.L"], head.marks["lid_upper.L"]).size
    result, skin = transfer(built_in.face(), replace(head.face(), marks=marks), keys=SOME), head.having(Role.SKIN)
    found = {name: offsets[skin] for name, offsets in dense(result, head).items()}
    assert relative_error(found, {name: head.keys[name][skin] for name in SOME}) < 0.012


@pytest.mark.parametrize("seed", range(3))
def test_neither_faces_place_size_or_orientation_matters(built_in, make_head, keys_on, seed):
    head, random = make_head(1, "human", "remeshed"), np.random.default_rng(seed)
    first, second = (Rotation.random(random_state=random).as_matrix() * 10 ** random.uniform(-2, 2) for _ in range(2))
    source = replace(
        built_in.face(),
        vertices=(built_in.vertices + random.normal(size=3)) @ first,
        keys={name: built_in.keys[name] @ first for name in SOME},
    )
    target = replace(head.face(), vertices=(head.vertices + random.normal(size=3)) @ second)
    expected = {name: offsets @ second for name, offsets in keys_on(head, *SOME).items()}
    assert relative_error(dense(transfer(source, target), head), expected) < 0.01


@pytest.mark.parametrize("split", [seam_split, flat_split])
def test_split_meshes_give_the_whole_meshes_keys_and_never_tear(built_in, make_head, keys_on, split):
    whole = make_head(3, "huge_eyes", "decimated")
    head = split(whole)
    keys = dense(transfer(split(built_in).face(), head.face(), keys=SOME), head)
    _, first, twin = np.unique(head.vertices, axis=0, return_index=True, return_inverse=True)
    assert len(first) < len(head.vertices)
    assert all(np.array_equal(offsets, offsets[first[twin.ravel()]]) for offsets in keys.values())
    same = cKDTree(whole.vertices).query(head.vertices)[1]
    assert relative_error(keys, {name: offsets[same] for name, offsets in keys_on(whole, *SOME).items()}) < 0.02


def test_lips_that_touch_on_a_split_mesh_still_part(built_in, keys_on):
    upper, lower = built_in.marks["lip_upper"], built_in.marks["lip_lower"]
    middle = [chain[np.abs(built_in.vertices[chain, 0]).argmin()] for chain in (upper, lower)]
    vertices = built_in.vertices.copy()
    vertices[middle] = vertices[middle].mean(axis=0)
    head = flat_split(replace(built_in, vertices=vertices))
    drops = keys_on(head, "jawOpen")["jawOpen"][(head.vertices == vertices[middle[0]]).all(axis=1), 2]
    assert np.ptp(drops) > 0.4 * width(head, "lip_upper")
    assert len(np.unique(drops)) == 2


def test_left_and_right_keys_are_mirror_images(built_in, make_head):
    def mirrored(head, offsets):
        apart, image = cKDTree(head.vertices).query(head.vertices * (-1, 1, 1))
        assert apart[head.having(Role.SKIN)].max() < 1e-5
        return offsets[image] * (-1, 1, 1)

    head, source = make_head(None, "anime", "triangles"), built_in.only_object("head")
    keys = {name: source.keys[name] for name in ("eyeBlinkLeft", "mouthSmileLeft", "jawLeft", "cheekPuff")}
    keys["cheekPuff"] = (keys["cheekPuff"] + mirrored(source, keys["cheekPuff"])) / 2
    keys |= {f"{name} mirrored": mirrored(source, offsets) for name, offsets in keys.items()}
    found = dense(transfer(replace(source.face(), keys=keys), head.face()), head)
    for name in list(keys)[:4]:
        assert np.abs(mirrored(head, found[name]) - found[f"{name} mirrored"])[head.having(Role.SKIN)].max() < 1e-6


def test_what_the_source_leaves_still_is_exactly_still(make_head, keys_on):
    head = make_head(24, "flat_eyes", "decimated", body=True)
    keys, (x, y, z) = keys_on(head), head.vertices.T
    mouth, size = head.vertices[head.marks["lip_upper"]].mean(axis=0), width(head, "lip_upper")
    assert not keys["eyeBlinkLeft"][(x < -size) | (z < mouth[2])].any()
    assert not keys["mouthPucker"][z > head.vertices[head.marks["lid_upper.L"], 2].max()].any()
    far = (z < mouth[2] - 6 * size) | ((z > mouth[2] + 2 * size) & (y > mouth[1] + 3.2 * size))
    assert far.sum() > 100
    assert not any(offsets[far].any() for offsets in keys.values())


def test_a_protected_region_stays_with_no_step_at_its_edge(make_head, keys_on):
    head = make_head(1, "human", "remeshed")
    held = head.vertices[:, 2] > head.vertices[head.objects == "brows", 2].max()
    free = keys_on(head, "browInnerUp")["browInnerUp"]
    kept = keys_on(head, "browInnerUp", face=replace(head.face(), protect=held.astype(float)))["browInnerUp"]
    beside = np.unique(head.triangles[held[head.triangles].any(axis=1)])
    assert free[held].any()
    assert not kept[held].any()
    assert norms(kept[beside]).max() < 0.5 * norms(free[beside]).max()


@pytest.mark.parametrize("side", [1, -1])
def test_protecting_one_side_of_a_symmetric_head_holds_it_and_leaves_the_other(built_in, make_head, side):
    head, source = make_head(None, "anime", "triangles"), built_in.only_object("head")
    image = cKDTree(source.vertices).query(source.vertices * (-1, 1, 1))[1]
    brows = (source.keys["browInnerUp"] + source.keys["browInnerUp"][image] * (-1, 1, 1)) / 2
    source, (x, _, z) = replace(source.face(), keys={"brows": brows}), head.vertices.T
    forehead = head.having(Role.SKIN) & (z > z[head.marks["lid_upper.L"]].max() + 0.007)
    held, other = forehead & (side * x > 0.004), forehead & (side * x < -0.025)
    free, kept = (
        dense(transfer(source, replace(head.face(), protect=protect)), head)["brows"] for protect in (None, 1.0 * held)
    )
    assert norms(free[held]).max() > 0.002 and norms(free[other]).max() > 0.001
    assert not kept[held].any()
    assert kept[other] == pytest.approx(free[other], abs=1e-5)


def test_a_key_that_moves_every_vertex_moves_the_target_whole(built_in, make_head):
    head = make_head(1, "human", "remeshed")
    source = replace(built_in.face(), keys={"nod": np.broadcast_to((0, 0, 0.01), built_in.vertices.shape)})
    offsets = dense(transfer(source, head.face()), head)["nod"]
    assert np.ptp(offsets, axis=0).max() < 1e-5
    assert offsets[0, 2] == pytest.approx(0.01, rel=0.3)


def assert_within_a_thousandth(face, keys, others):
    between_eyes = np.linalg.norm(np.subtract(*(face.vertices[face.marks[f"lid_upper.{s}"]].mean(0) for s in "LR")))
    for name, motion in keys.items():
        apart = motion.dense(len(face.vertices)) - others[name].dense(len(face.vertices))
        assert norms(apart).max() < 0.001 * between_eyes


def test_a_second_run_solves_only_what_changed_and_equals_a_fresh_one(built_in, make_head):
    target, solver = make_head(3, "huge_eyes", "decimated").face(), Solver()
    keys = {name: built_in.keys[name].copy() for name in (*SOME, "mouthClose")}
    source = replace(built_in.face(), keys=keys)
    mixes = typical_mixes(keys)
    first = solver.transfer(source, target, mixes=mixes)
    keys["jawOpen"] *= 0.9  # in place
    again, fresh = solver.transfer(source, target, mixes=mixes), transfer(source, target, mixes=mixes)
    made_anew = {name for name in keys if again.keys[name] is not first.keys[name]}
    assert {"jawOpen"} <= made_anew <= {name for name in keys if name.startswith(("jaw", "mouth"))}
    assert np.array_equal(again.keys["jawOpen"].offsets, fresh.keys["jawOpen"].offsets)
    assert_within_a_thousandth(target, again.keys, fresh.keys)

    for changed in (
        replace(target, vertices=target.vertices * (1.1, 1, 1)),
        replace(target, protect=target.vertices[:, 0] > 0),
    ):
        again, fresh = solver.transfer(source, changed), transfer(source, changed)
        assert np.array_equal(again.keys["jawOpen"].offsets, fresh.keys["jawOpen"].offsets)


def test_a_second_run_equals_a_fresh_one_when_keys_are_edited_or_removed_among_many(built_in, make_head):
    target, solver = make_head(3, mesh="decimated").face(), Solver()
    keys = {name: offsets.copy() for name, offsets in built_in.keys.items()}
    source = replace(built_in.face(), keys=keys)
    solver.transfer(source, target, mixes=typical_mixes(keys))
    for edit in (lambda: keys.update(mouthPucker=keys["mouthPucker"] / 2), lambda: keys.pop("eyeSquintLeft")):
        edit()
        again, fresh = (run(source, target, mixes=typical_mixes(keys)).keys for run in (solver.transfer, transfer))
        assert_within_a_thousandth(target, again, fresh)


def test_keys_that_are_kept_through_many_small_edits_do_not_drift(built_in, make_head):
    target, solver = make_head(3, mesh="decimated").face(), Solver()
    keys = {name: offsets.copy() for name, offsets in built_in.keys.items() if name.startswith(("jaw", "mouth"))}
    source, runs = replace(built_in.face(), keys=keys), []
    for _ in range(6):
        keys["jawOpen"] *= 0.97
        runs.append(solver.transfer(source, target, mixes=typical_mixes(keys)).keys)
    assert sum(runs[1][name] is not runs[0][name] for name in keys) < 6
    assert_within_a_thousandth(target, runs[-1], transfer(source, target, mixes=typical_mixes(keys)).keys)


def test_a_result_is_the_same_whatever_its_solver_does_meanwhile(built_in, make_head):
    source, target = built_in.face(), make_head(3, mesh="decimated").face()
    halved = replace(source, keys={name: offsets / 2 for name, offsets in source.keys.items()})
    donor = replace(source, keys={"up": source.keys["eyeLookUpLeft"]})
    solver, fresh = Solver(), transfer(source, target, keys=SOME)
    steps = solver.steps(source, target, keys=SOME)
    while next(steps).stage not in SOME:
        pass
    solver.transfer(halved, target, keys=SOME)
    result = finished(steps)
    solver.transfer(source, make_head(3, "huge_eyes", "decimated").face(), keys=SOME[:1]).eye_turns(donor)

    assert all(np.array_equal(result.keys[name].offsets, fresh.keys[name].offsets) for name in SOME)
    assert np.array_equal(result.reshaping()["jawOpen"], fresh.reshaping()["jawOpen"])
    turned, expected = (one.eye_turns(donor)["up"].offsets for one in (result, fresh))
    assert len(turned) and np.array_equal(turned, expected)


def test_the_report_finds_what_is_wrong_with_a_key(built_in, make_head):
    head, solver, source = make_head(3, "huge_eyes", "decimated"), Solver(), built_in.face()
    keys = solver.transfer(source, head.face(), keys=["eyeBlinkLeft", "jawOpen"]).keys
    assert not any(quality.problems for quality in solver.measure(source, head.face(), keys).values())
    weakened = {name: Motion(motion.vertices, 0.6 * motion.offsets) for name, motion in keys.items()}
    blink, jaw = solver.measure(source, head.face(), weakened).values()
    assert blink.eye_showing > 20
    assert blink.lid_gap > 5
    assert np.isin(head.marks["lid_upper.L"], blink.trouble).all()
    assert jaw.lip_error > 10
    assert not jaw.problems  # a smaller jaw is a choice, not a fault
    assert jaw.lid_gap is None


def test_a_poor_fit_is_reported(built_in, make_head):
    head = make_head(1, "human", "remeshed")
    assert not transfer(built_in.face(), head.face(), keys=SOME[:1]).warnings
    crumpled = (
        head.vertices
        + 0.016 * np.sin(head.vertices[:, [2, 0, 1]] * 150)
        + 0.016 * np.sin(head.vertices[:, [1, 2, 0]] * 150)
    )
    result = transfer(built_in.face(), replace(head.face(), vertices=crumpled), keys=SOME[:1])
    assert result.warnings[0].startswith("Poor fit")


def test_a_key_whose_lids_cannot_clear_the_eyeball_is_named_in_every_run(built_in, make_head):
    blink, target, solver = built_in.keys["eyeBlinkLeft"], make_head(3, "huge_eyes", "decimated").face(), Solver()
    popping = blink - np.outer((built_in.objects == "eyes") & (built_in.vertices[:, 0] > 0), (0, 0.01, 0))
    source = replace(built_in.face(), keys={"wink": blink, "pop": popping})
    result = solver.transfer(source, target)
    assert [bool(one.problems) for one in solver.measure(source, target, result.keys).values()] == [False, True]
    (warning,) = result.warnings
    assert "The lids" in warning and " in pop." in warning
    assert solver.transfer(source, target).warnings == result.warnings
    assert not solver.transfer(source, target, keys=["wink"]).warnings


def test_a_key_that_crosses_the_lips_transfers_without_any_jaw_key(built_in, make_head):
    source = replace(built_in.face(), keys={"mouthClose": built_in.keys["mouthClose"]})
    assert transfer(source, make_head(3, mesh="decimated").face()).keys["mouthClose"].offsets.any()


def test_landmarks_move_the_match(built_in, make_head):
    head = make_head(1, "human", "remeshed")

    def on_cheek(some, rise):
        skin = np.flatnonzero(some.having(Role.SKIN))
        return skin[
            [norms(some.vertices[skin] - some.vertices[some.marks["lip_upper"][-1]] - (0.015, 0, rise)).argmin()]
        ]

    theirs, ours = on_cheek(built_in, 0.005), on_cheek(head, 0.022)
    spot = np.outer(np.exp(-((norms(built_in.vertices - built_in.vertices[theirs]) / 0.008) ** 2)), (0.002, 0, 0))
    source = replace(built_in.face(), keys={"spot": spot}, marks=built_in.marks | {"point_cheek": theirs})
    without, placed = (
        dense(transfer(source, replace(head.face(), marks=head.marks | marks)), head)["spot"][ours[0], 0]
        for marks in ({}, {"point_cheek": ours})
    )
    assert placed > 0.0007
    assert placed > 3 * without


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda face: {"vertices": face.vertices[:, :2]}, "shape"),
        (
            lambda face: {"vertices": np.where(np.arange(len(face.vertices))[:, None] == 7, np.inf, face.vertices)},
            "Vertex 7",
        ),
        (lambda face: {"triangles": face.triangles + 1}, "triangles"),
        (lambda face: {"triangles": face.triangles[:0]}, "no faces"),
        (lambda face: {"keys": {}}, "no keys"),
        (lambda face: {"keys": {"short": face.vertices[1:]}}, "'short'"),
        (lambda face: {"keys": {"broken": face.vertices * np.nan}}, "'broken'"),
        (lambda face: {"marks": {**face.marks, "lip_upper": [-1]}}, "lip_upper"),
    ],
)
def test_bad_arrays_are_refused_by_name(built_in, change, message):
    with pytest.raises(TransferError, match=message):
        transfer(replace(built_in.face(), **change(built_in.face())), built_in.face())


def test_too_much_is_refused_before_any_work(built_in):
    huge = Face(np.broadcast_to(np.zeros(3), (30_000_000, 3)), built_in.triangles)
    with pytest.raises(TransferError, match="limit"):
        transfer(built_in.face(), huge, Settings())


@pytest.mark.parametrize(("seed", "shape", "mesh"), [(1, "human", "remeshed"), (2, "muzzle", "decimated")])
def test_the_order_of_the_vertices_does_not_matter(built_in, make_head, seed, shape, mesh):
    head = make_head(seed, shape, mesh)
    other, order = shuffled(head, seed), np.random.default_rng(seed).permutation(len(head.vertices))
    first, second = (dense(transfer(built_in.face(), one.face(), keys=SOME), one) for one in (head, other))
    for name in SOME:
        assert np.linalg.norm(second[name] - first[name][order]) < 0.01 * np.linalg.norm(first[name]), name
