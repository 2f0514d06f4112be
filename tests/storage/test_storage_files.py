"""Files are written in one step, and one that is not sound is refused by name."""

import json
import os
import stat

import pytest
import torch
from torch import nn

import geomnn as gm
from geomnn.storage import atomic_path, from_bytes, read_file, read_notes, to_bytes, write_file
from tests.helpers import SPD2
from tests.saved_networks import FIXTURES, FOLDER

safetensors = pytest.importorskip("safetensors.torch")

NETWORK = {"kind": "network", "version": 1}
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and limits")


@pytest.fixture
def path(tmp_path):
    file = tmp_path / "net.safetensors"
    file.write_bytes((FOLDER / "horospherical.safetensors").read_bytes())
    return file


def refused(path, cause):
    with pytest.raises(ValueError, match=rf"cannot load .*net\.safetensors: .*{cause}"):
        gm.load(path)


def test_a_missing_file_or_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.safetensors"):
        gm.load(tmp_path / "absent.safetensors")
    with pytest.raises(FileNotFoundError, match=r"absent.net\.safetensors'$"):
        gm.save(SPD2, tmp_path / "absent" / "net.safetensors")
    with pytest.raises(OSError, match="is a folder"):
        gm.save(SPD2, tmp_path)


def test_a_file_cut_anywhere_is_called_truncated(path):
    data = path.read_bytes()
    for size in [*range(12), *range(12, len(data), 29), len(data) - 1]:
        path.write_bytes(data[:size])
        refused(path, "truncated" if size else "empty")


def test_a_flipped_bit_anywhere_is_refused():
    data = to_bytes(gm.nn.MobiusBias(gm.PoincareBall(2)))
    for index in range(len(data)):
        with pytest.raises(ValueError, match=r"^cannot load a network in memory: it "):
            from_bytes(data[:index] + bytes([data[index] ^ 1]) + data[index + 1 :])


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: torch.save(nn.Linear(2, 2), path), "not a safetensors file; torch.save"),
        (lambda path: path.write_text("x,y\n1,2\n3,4\n"), "not a safetensors file"),
        (lambda path: path.write_text("hello"), "not a safetensors file"),
        (lambda path: path.write_bytes(path.read_bytes() + b"\n"), "corrupted"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4] + b"abcd"), "tensors do not match their checksum"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"sigmoid", b"softplu")), "description does not"),
        (lambda path: safetensors.save_file({"w": torch.ones(2)}, path), "geomnn did not write it"),
        (lambda path: safetensors.save_file({}, path, {"geomnn": "[" * 100_000}), "corrupted"),
        (
            lambda path: safetensors.save_file({}, path, {"geomnn": json.dumps(NETWORK | {"version": 2})}),
            "newer.*upgrade",
        ),
        (lambda path: write_file(path, {}, {}, kind="checkpoint", version=1), "holds a checkpoint, not a network"),
        (lambda path: write_file(path, {}, {}, **NETWORK), "description is invalid"),
    ],
)
def test_other_files_are_refused_with_the_cause(write, cause, path):
    write(path)
    refused(path, cause)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda nodes, _: nodes[""].update({"class": "collections.Counter"}), "collections.Counter, which .* not know"),
        (lambda nodes, _: nodes[""]["arguments"].update(activation={"function": "print"}), "print, which .* not know"),
        (lambda nodes, _: nodes[""]["arguments"].update(width=10**11), "far more than its weights fill"),
        (lambda nodes, _: nodes["space"]["arguments"].update(n=10**6), "far more than its weights fill"),
        (lambda nodes, _: nodes[""]["arguments"].update(width=5), r"lacks a tensor a of shape \(5, 2\)"),
        (lambda nodes, _: nodes[""]["arguments"].update(space={"module": ""}), "invalid"),
        (lambda nodes, _: nodes["space"]["arguments"].update(hidden=2), "unknown argument hidden"),
        (lambda nodes, _: nodes[""]["modules"].update(forward="space"), "'forward' already exists"),
        (lambda nodes, _: nodes[""]["modules"].pop("parametrizations"), "lacks the submodule parametrizations"),
        (lambda _, layouts: layouts["a"].update(strides=[10**12, 1]), "strides"),
    ],
)
def test_a_description_can_neither_name_code_nor_ask_for_memory(edit, cause, path):
    tensors, description = read_file(path, **NETWORK)
    edit(description["modules"], description["tensors"])
    write_file(path, tensors, description, **NETWORK)
    refused(path, cause)


def test_a_description_cannot_unfold_without_bound(path):
    nodes = {"0": {"class": "torch.Identity", "training": True}}
    for depth, name in enumerate([*map(str, range(1, 60)), ""]):
        nodes[name] = {"class": "torch.Sequential", "training": True, "modules": dict.fromkeys("ab", str(depth))}
    write_file(path, {}, {"modules": nodes, "tensors": {}}, **NETWORK)
    refused(path, "unfolds into more than")


def test_no_size_in_any_fixture_can_be_made_huge(path):
    """Either nothing is allocated for it, or the file is refused before the allocator is asked."""
    refusals = []
    for file in FIXTURES:
        tensors, description = read_file(file, **NETWORK)
        for arguments in (node.get("arguments", {}) for node in description["modules"].values()):
            for name, value in list(arguments.items()):
                if type(value) is int:
                    arguments[name] = 10**12
                    write_file(path, tensors, description, **NETWORK)
                    arguments[name] = value
                    try:
                        gm.load(path)
                    except ValueError as error:
                        refusals.append(str(error))
    assert sum("far more than" in refusal for refusal in refusals) > 20
    assert not [refusal for refusal in refusals if "allocate" in refusal]


def test_the_weights_are_plain_safetensors_under_their_state_dict_names(path):
    network = gm.nn.HorosphericalNetwork(SPD2, 4, out_features=2, activation="sigmoid")
    network.load_state_dict(safetensors.load_file(path))
    assert network(torch.tensor(read_notes(path)["inputs"][0]["values"])).tolist() == [
        pytest.approx(row, abs=1e-5) for row in read_notes(path)["output"]
    ]


def test_tensors_of_any_layout_and_a_description_come_back(path):
    base = torch.arange(12.0).view(3, 4)
    tensors = {"all": base, "again": base, "turned": base.T, "row": base[1], "one": base[:1, 1], "none": base[:0]}
    tensors |= {"step": torch.tensor(3), "random": torch.get_rng_state(), "half": base.bfloat16(), "mask": base > 2}
    write_file(path, tensors, {"epoch": 3, "betas": (0.9, 0.1)}, kind="checkpoint", version=2)
    loaded, description = read_file(path, kind="checkpoint", version=3)
    torch.testing.assert_close(loaded, tensors, rtol=0, atol=0)
    assert description == {"epoch": 3, "betas": [0.9, 0.1]}


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(path):
    def write():
        with atomic_path(path) as draft:
            draft.write_text("half")
            assert path.read_bytes() == old
            raise KeyboardInterrupt

    old = path.read_bytes()
    with pytest.raises(KeyboardInterrupt):
        write()
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], old)


@posix
def test_a_full_disk_leaves_the_old_file_and_nothing_else(path):
    import resource

    old, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"net\.safetensors"):
            gm.save(nn.Linear(100, 100), path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], old)


@posix
def test_permissions_and_links_are_as_for_any_file(path):
    new, link = path.with_name("new"), path.with_name("link")
    gm.save(SPD2, new)
    assert new.stat().st_mode == path.stat().st_mode
    path.chmod(0o640)
    link.symlink_to(path)
    gm.save(SPD2, link)
    assert (link.is_symlink(), stat.S_IMODE(path.stat().st_mode), repr(gm.load(path))) == (True, 0o640, "SPD(n=2)")
