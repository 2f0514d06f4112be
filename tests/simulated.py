"""An accelerator for machines that have none: ``pytest --device simulated``.

Its tensors are ordinary ones on torch's spare device type, so they have no ``.numpy()`` and autograd checks where their
gradients lie. Their memory is the host's, and each operation runs the CPU's kernel after it has passed CUDA's rules.
It shows where tensors are and when the host would wait. It says nothing of CUDA's rounding or speed.
"""

import contextlib
import functools

import torch
from torch.utils import backend_registration

NAME = "simulated"
_CPU = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)

# These kernels only change a tensor's description, so the CPU's serve any device.
_VIEWS = {"as_strided", "view", "_reshape_alias", "unfold", "view_as_real", "view_as_complex", "set_", "is_set_to"}
_INDEXING = {"index", "index_put_", "_index_put_impl_"}
_TAKE_A_HOST_NUMBER = {"fill_", "masked_fill_", "index_fill_", "_index_put_impl_", "complex", "floor_divide"}
_PRODUCTS = {"mm", "bmm", "addmm", "addmm_", "baddbmm", "mv", "addmv", "addmv_", "dot"}
_LOWERED = {"mm", "bmm", "addmm", "baddbmm", "mv", "addmv", "addr", "matmul", "linear", "linalg_vecdot", "conv1d"}
_FACTORISING = {"_linalg_eigh", "_linalg_svd", "_linalg_check_errors", "linalg_eig"}
WAITING = {*_FACTORISING, "_local_scalar_dense", "nonzero", "masked_select", "equal", "_unique2", "bincount"}
# CUDA works through a batch of these one matrix at a time, which holds up the host just as a wait does.
_LOOPING = {"linalg_qr", "linalg_householder_product", "ormqr", "cholesky_inverse"}

_LISTS = (list, tuple)

_libraries, _logs = [], []


@contextlib.contextmanager
def waits():
    """Yields a list that gains the name of each operation at which the host would wait for the device."""
    _logs.append([])
    try:
        yield _logs[-1]
    finally:
        _logs.pop()


def _wait(cause):
    for log in _logs:
        log.append(cause)


class _Module(backend_registration._DummyBackendModule):
    """Random numbers come from the CPU's generator, so the device has no state of its own."""

    def get_amp_supported_dtype(self):
        return [torch.float16, torch.bfloat16]

    def get_rng_state(self, device=None):
        return torch.get_rng_state()

    def set_rng_state(self, state, device=None):
        torch.set_rng_state(state)


@functools.cache
def install():
    """It must precede the first backward pass, and cannot be undone."""
    backend_registration._setup_privateuseone_for_python_backend(NAME, _Module())
    library = torch.library.Library("aten", "IMPL")
    _libraries.append(library)
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    for full_name in torch._C._dispatch_get_all_op_names():
        namespace, _, overloaded = full_name.partition("::")
        if namespace == "aten" and has_kernel(full_name, "CPU"):
            name, _, overload = overloaded.partition(".")
            op = getattr(getattr(torch.ops.aten, name), overload or "default")
            library.impl(op, _kernel(name, op), "PrivateUse1")
    library.impl("copy_", _copy, "PrivateUse1")
    library.impl("convolution_overrideable", _convolution, "PrivateUse1")
    library.impl("convolution_backward_overrideable", _convolution_backward, "PrivateUse1")
    _copy_through_the_host()
    _libraries.append(torch.library.Library("_", "IMPL"))
    _libraries[-1].fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")
    for name in _LOWERED:
        op = getattr(torch.ops.aten, name).default
        library.impl(op, functools.partial(_lowered, op), "AutocastPrivateUse1")


def _lowered(op, *args, **kwargs):
    def cast(value):
        is_single = isinstance(value, torch.Tensor) and value.is_floating_point() and value.dtype != torch.float64
        return value.to(torch.get_autocast_dtype(NAME)) if is_single else value

    with torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastPrivateUse1)):
        return op(*map(cast, args), **kwargs)


def _copy_through_the_host():
    """The device has no allocator, which ``deepcopy`` and ``pickle`` would call."""
    clone, reduce = torch.UntypedStorage.clone, torch.Tensor.__reduce_ex__

    def cloned(storage):
        return _storage(clone(storage.host)) if storage.device.type == NAME else clone(storage)

    def reduced(tensor, protocol):
        if tensor.device.type != NAME:
            return reduce(tensor, protocol)
        parts = tensor.detach().cpu(), tensor.dtype, NAME, tensor.requires_grad
        return torch._utils._rebuild_device_tensor_from_cpu_tensor, parts

    torch.UntypedStorage.clone, torch.Tensor.__reduce_ex__ = cloned, reduced


def _kernel(name, op):
    if name in _VIEWS:
        return functools.partial(op.redispatch, _CPU)
    if name in ("remainder", "bitwise_and", "bitwise_or", "copysign", "fmod", "xlogy"):
        # Their overloads for two tensors are handed plain numbers, which only another overload accepts.
        op = op.overloadpacket
    return {"resize_": _resize, "_efficientzerotensor": torch.zeros}.get(name, functools.partial(_run, name, op))


def _flagged(tensor, like):
    if like.is_conj():
        torch._C._set_conj(tensor, True)
    if like.is_neg():
        torch._C._set_neg(tensor, True)
    return tensor


def _on_host(tensor):
    """The same memory, as a CPU tensor."""
    layout = tensor.storage_offset(), tensor.shape, tensor.stride()
    return _flagged(torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage().host, *layout), tensor)


def _storage(memory):
    storage = torch._C._construct_storage_from_data_pointer(memory.data_ptr(), torch.device(NAME, 0), memory.nbytes())
    storage.host = memory
    return storage


def _on_device(host, tensor=None):
    """The same memory, as a new tensor on the device or as ``tensor``."""
    storage, layout = _storage(host.untyped_storage()), (host.storage_offset(), host.shape, host.stride())
    tensor = torch._C._acc.create_empty_tensor((0,), host.dtype) if tensor is None else tensor
    torch.ops.aten.set_.source_Storage_storage_offset.redispatch(_CPU, tensor, storage, *layout)
    return _flagged(tensor, host)


def _resize(tensor, size, **options):
    return _on_device(_on_host(tensor).resize_(size, **options), tensor)


def _copy(target, source, non_blocking=False):
    if source.is_cpu != target.is_cpu and (target.is_cpu or not non_blocking):
        _wait("copy to the host" if target.is_cpu else "copy to the device")
    to, given = (tensor if tensor.is_cpu else _on_host(tensor) for tensor in (target, source))
    to.copy_(given)
    return target


def _convolution(*arguments):
    return _run("", torch.ops.aten.convolution.default, *arguments)


def _convolution_backward(gradient, x, weight, *options):
    return _run("", torch.ops.aten.convolution_backward.default, gradient, x, weight, [len(weight)], *options)


@functools.cache
def _is_elementwise(op):
    return torch.Tag.pointwise in getattr(op, "Tensor", op).tags


def _check(name, op, args, kwargs):
    """CUDA's rules: from the CPU come only indices, and single numbers in elementwise operations."""
    if name in _INDEXING:
        indices, args = [index for index in args[1] if index is not None], [args[0], *args[2:]]
        if any(index.is_cpu or index.dtype == torch.bool for index in indices):
            _wait(f"{name} by a mask or from the CPU")
    elif name in WAITING:
        _wait(name)
    elif name in _LOOPING and args[0].shape[:-2].numel() > 1:
        _wait(f"loop in {name}")
    takes_numbers = name in _TAKE_A_HOST_NUMBER or _is_elementwise(op)
    for place, argument in enumerate([*args, *kwargs.values()]):
        for part in argument if isinstance(argument, _LISTS) else [argument]:
            if type(part) is torch.Generator:
                raise RuntimeError(f"{op}: expected a generator on {NAME}, but found one on {part.device}")
            written = place == 0 and name.endswith("_")
            if isinstance(part, torch.Tensor) and part.is_cpu and (part.ndim or written or not takes_numbers):
                raise RuntimeError(f"{op}: expected all tensors on {NAME}, but found one of {part.shape} on the CPU")
    if name in _PRODUCTS and not (args[0].is_floating_point() or args[0].is_complex()):
        raise RuntimeError(f"{op}: CUDA has no product of {args[0].dtype} matrices")


def _run(name, op, /, *args, **kwargs):
    _check(name, op, args, kwargs)
    given = {}

    def down(value):
        if isinstance(value, torch.Tensor) and not value.is_cpu:
            host = _on_host(value)
            given[id(host)] = value, host
            return host
        if isinstance(value, _LISTS):
            return [down(part) for part in value]
        return "cpu" if isinstance(value, torch.device) else value

    def up(value):
        if isinstance(value, _LISTS):
            return tuple(map(up, value))
        if not isinstance(value, torch.Tensor):
            return value
        if id(value) not in given:
            return _on_device(value)
        tensor = given[id(value)][0]
        return tensor if tensor.shape == value.shape else _on_device(value, tensor)

    return up(op(*down(args), **{key: down(value) for key, value in kwargs.items()}))
