"""The speed baseline: seconds an image to train ResNet-18 with no tuning at all."""

import sys
import time

import torch
import torchvision

BATCH, STEPS = 75, 5


def seconds_per_image(device: str = "cpu") -> float:
    with torch.device(device):
        model = torchvision.models.resnet18(num_classes=2)
        images, labels = torch.randn(BATCH, 3, 224, 224), torch.randint(2, (BATCH,))
    optimizer, times = torch.optim.Adam(model.parameters()), []
    for _ in range(STEPS):
        started = time.perf_counter()
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        loss.item()  # Waits for a GPU.
        times.append(time.perf_counter() - started)
    return min(times) / BATCH


if __name__ == "__main__":
    print(seconds_per_image(*sys.argv[1:]))
