"""Fused functions in PyTorch's autograd, its streams, its CUDA graphs and `torch.compile`."""

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional

import xp_kernels as xk

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs a GPU")


@xk.fuse
def rms_norm(x, weight, eps=1e-6, axis=-1):
    return x * xk.rsqrt((x * x).mean(axis, keepdims=True) + eps) * weight


@xk.fuse
def gelu(x):
    return 0.5 * x * (1 + xk.erf(x * 0.5**0.5))


@xk.fuse
def cross_entropy(logits, labels):
    top = logits.max(-1, keepdims=True)
    picked = xk.where(xk.coordinate(logits, -1) == labels[:, None], logits - top, 0).sum(-1)
    return (xk.log(xk.exp(logits - top).sum(-1)) - picked).mean()


@xk.fuse
def descend(p, gradient, rate):
    p -= rate * gradient


def binned(x, w, i):
    sums = w * w
    xk.add_at(sums, i, x.sum(1) * x[:, 0])
    return sums


GRADIENTS = {
    "norm": lambda x, w, i: rms_norm(gelu(x), w),
    "loss": lambda x, w, i: cross_entropy(x * w, i),
    "several results": lambda x, w, i: (x.var(0) * w, xk.logaddexp(x, w), abs(x) ** w % 0.7, x.argmax(1)),
    "several uses": lambda x, w, i: (x[:, None] * x[None]).sum(-1) + x[1:, ::2].prod() + w[:3, None],
    "gathers": lambda x, w, i: x[xk.arange(x.shape[0]), i] * w[i] + x[:, i].max(0) + w.sum(),
    "scatters": binned,
    "stencils": lambda x, w, i: xk.roll(x * w, 1, 1).cumsum(0) * xk.neighbour(x, 0, -1).clip(-1, 1),
}  # fmt: skip


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(1)


def inputs(device, dtype=torch.float64):
    x, w = (
        torch.randn(shape, dtype=dtype, device=device).requires_grad_() for shape in [(3, 4), 4]
    )
    return x, w, torch.tensor([1, 3, 1], device=device)


@pytest.mark.parametrize("name", GRADIENTS)
def test_gradcheck(name, device):
    assert torch.autograd.gradcheck(xk.fuse(GRADIENTS[name]), inputs(device), nondet_tol=1e-12)


def test_narrow_floats_are_computed_in_float32(device):
    x, w, _ = inputs(device, torch.bfloat16)
    found, exact = rms_norm(x * 1e3, w), functional.rms_norm((x * 1e3).float(), [4], w.float())
    torch.testing.assert_close(found, exact.bfloat16())
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), w) for y in (found, exact)))


def test_kinks_have_pytorchs_gradients():
    def function(m, x, y):
        return x % 1.0 + 10 * m.maximum(x, y) + 100 * x.clip(0, 2) + x % -y

    x, y = (torch.tensor(row, requires_grad=True) for row in ([0.0, 2, -1, 0.5], [1.0, 2, 1, 3]))
    found, expected = xk.fuse(lambda x, y: function(xk, x, y))(x, y), function(torch, x, y)
    torch.testing.assert_close(*(torch.autograd.grad(z.sum(), (x, y)) for z in (found, expected)))
    assert torch.autograd.grad(gelu(x).sgn().sum(), x)[0].tolist() == [0] * 4


def test_torch_compile_tells_constants_apart():
    apply, x = xk.fuse(lambda x, function, axes: function(x).sum(axes)), torch.zeros(2, 3)
    compiled = torch.compile(lambda *args: apply(*args), backend="eager")
    assert [compiled(x, function, (0, 1)).item() for function in (xk.exp, xk.sin)] == [6, 0]
    total = xk.fuse(lambda x, axes: (x + 1).sum(axes))
    compiled = torch.compile(lambda *args: total(*args), backend="eager", fullgraph=True)
    assert [compiled(x, axes)[0].item() for axes in [(0,), (1,), 0, 1]] == [2, 3, 2, 3]


def test_what_has_no_gradient_is_refused():
    x, w, _ = inputs("cpu")
    with pytest.raises(RuntimeError, match="no second gradient"):
        torch.autograd.grad(gelu(x).sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="writes `p` in place"):
        descend(x, w, 0.1)
    with pytest.raises(RuntimeError, match="no second gradient"):
        gelu.grad("x")(x)
    with pytest.raises(TypeError, match="must be tensors"):
        rms_norm(x, w.detach().numpy())
    with pytest.raises(RuntimeError, match="would not see"):
        make_fx(lambda x: gelu(x))(x.detach())
    with pytest.raises(TypeError, match="a result is complex"):
        xk.fuse(lambda x: x * 1j)(x)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(NotImplementedError, match="jvp"):
        gelu(torch.autograd.forward_ad.make_dual(x.detach(), x.detach()))


def losses(device, norm, activation, loss_of, step):
    torch.manual_seed(2)
    shapes = [(16, 32), (32,), (32, 5)]
    first, gain, second = weights = [
        (torch.randn(s) / 3).to(device).requires_grad_() for s in shapes
    ]
    x, labels, found = torch.randn(64, 16).to(device), torch.randint(5, (64,)).to(device), []
    for _ in range(30):
        loss = loss_of(activation(norm(x @ first, gain)) @ second, labels)
        found.append(loss.item())
        gradients = torch.autograd.grad(loss, weights)
        with torch.no_grad():
            for weight, gradient in zip(weights, gradients):
                step(weight, gradient, 0.5)
    return found


def test_a_model_has_the_losses_that_it_has_with_pytorchs_layers(device):
    def norm(x, gain):
        return functional.rms_norm(x, gain.shape, gain, 1e-6)

    def step(weight, gradient, rate):
        weight -= rate * gradient

    expected = losses(device, norm, functional.gelu, functional.cross_entropy, step)
    assert losses(device, rms_norm, gelu, cross_entropy, descend) == pytest.approx(
        expected, rel=1e-4
    )
    assert expected[-1] < 0.7 * expected[0]


def backend(device):
    # On a CPU, Inductor spends half a minute in the C++ compiler. This traces as that does.
    return "inductor" if device == "cuda" else "aot_eager"


@pytest.mark.parametrize("dynamic", [False, True])
def test_torch_compile_has_no_graph_break(device, dynamic):
    halves = xk.fuse(lambda x: (x[:, : x.shape[1] // 2] * 2, x.argmax(1)))

    def model(x, w, labels, eps):
        y = rms_norm(x.sin(), w, eps=eps) + rms_norm(x, w, axis=0)
        return cross_entropy(gelu(y), labels) + halves(y)[0].sum()

    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, dynamic=dynamic, backend=backend(device))
    x, w, labels = inputs(device)
    for args in [(x, w, labels, 0.1), (x[:2], w, labels[:2], 0.5)]:
        found, expected = compiled(*args), model(*args)
        torch.testing.assert_close(found, expected)
        torch.testing.assert_close(*(torch.autograd.grad(y, (x, w)) for y in (found, expected)))


def test_torch_compile_keeps_an_update(device):
    def step(p, gradient):
        descend(p, gradient * 2, 0.25)
        return p + total_after(gradient, p)

    @xk.fuse
    def total_after(x, y):
        x -= y
        return x.sum() / 2

    p = torch.ones(4, device=device)
    after = torch.compile(step, fullgraph=True, backend=backend(device))(p, torch.ones_like(p))
    assert (p.tolist(), after.tolist()) == ([0.5] * 4, [1.5] * 4)


@needs_gpu
def test_a_call_is_in_the_current_stream_and_does_not_wait():
    x, side = torch.zeros(1 << 20, device="cuda"), torch.cuda.Stream()
    total = xk.fuse(lambda x: (x + 1).sum())
    total(x), x.fill_(0), torch.cuda._sleep(1), torch.cuda.synchronize()
    with torch.cuda.stream(side):
        torch.cuda._sleep(1 << 30)
        found = total(x.fill_(1))
        assert not side.query()
        assert found.item() == 2 << 20


@needs_gpu
def test_a_cuda_graph_replays_both_passes():
    x = torch.randn(512, 4096, device="cuda", requires_grad=True)
    w = torch.randn(4096, device="cuda", requires_grad=True)
    labels, graph = torch.randint(4096, (512,), device="cuda"), torch.cuda.CUDAGraph()

    def step():
        loss = cross_entropy(rms_norm(x, w), labels) + xk.fuse(lambda w, i: w[i].sum())(w, labels)
        return loss.detach(), *torch.autograd.grad(loss, (x, w))

    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize(), step(), torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        captured = step()
    for _ in range(2):
        x.detach().normal_()
        graph.replay()
        torch.testing.assert_close(captured, step())


@needs_gpu
def test_a_raw_kernel_takes_addresses_and_any_object_with_a_stream():
    class Stream:
        theirs = torch.cuda.Stream()
        ptr = theirs.cuda_stream

    fill = xk.RawKernel('extern "C" __global__ void fill(int* x) { x[threadIdx.x] += 7; }', "fill")
    with torch.cuda.stream(Stream.theirs):
        x = torch.zeros(2, dtype=torch.int32, device="cuda")
    fill((1,), (2,), (x.data_ptr(),), stream=Stream)
    Stream.theirs.synchronize()
    assert x.tolist() == [7, 7]


@needs_gpu
def test_a_failure_is_raised_by_a_later_call():
    look_up, x = xk.fuse(lambda x, i: x[i]), torch.ones(2, device="cuda")
    look_up(x, torch.tensor([2], device="cuda"))
    torch.cuda.synchronize()
    with pytest.raises(xk.Fault):
        gelu(x)
    assert look_up(x, torch.tensor([1], device="cuda")).item() == 1


@needs_gpu
def test_arrays_never_move_by_themselves():
    with pytest.raises(RuntimeError, match="never move"):
        rms_norm(torch.ones(2, device="cuda"), torch.ones(2))


@needs_gpu
def test_jax_arrays_pass_through_dlpack(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    x = jnp.arange(4.0)
    double = xk.fuse(lambda x: x * 2)
    assert type(double(x)) is type(x) and double(double(x)).tolist() == [0, 4, 8, 12]
    assert double.grad("x")(x).tolist() == [2] * 4 and jnp.zeros(4).tolist() == [0] * 4
