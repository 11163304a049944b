import torch

from polarnext_train.muon import Muon


def test_steps_agree_with_torchs_own_muon():
    torch.manual_seed(0)
    shapes = [(8, 4, 3, 3), (8, 4, 3, 3), (16, 4, 1, 1)]
    kernels = [torch.zeros(shape).contiguous(memory_format=torch.channels_last) for shape in shapes]
    matrices = [torch.zeros(shape).flatten(1) for shape in shapes]
    rates = {"lr": 0.1, "weight_decay": 0.5}
    ours = Muon([{"params": kernels, **rates}], torch.float32)
    theirs = torch.optim.Muon(matrices, momentum=0.9, adjust_lr_fn="match_rms_adamw", **rates)
    for _ in range(4):
        for size, (kernel, matrix) in enumerate(zip(kernels, matrices, strict=True)):
            kernel.grad = torch.randn_like(kernel) * 10**size
            matrix.grad = kernel.grad.flatten(1).clone()
        ours.step()
        theirs.step()
    for kernel, matrix in zip(kernels, matrices, strict=True):
        # torch's rounds to bfloat16.
        assert (kernel.flatten(1) - matrix).norm() < 0.04 * matrix.norm()
