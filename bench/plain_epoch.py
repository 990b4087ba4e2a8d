"""The speed baseline: seconds an image to train ResNet-18 with no tuning at all."""

import time

import torch
import torchvision

BATCH, STEPS = 75, 5


def seconds_per_image() -> float:
    model = torchvision.models.resnet18(num_classes=2)
    optimizer = torch.optim.Adam(model.parameters())
    images, labels = torch.randn(BATCH, 3, 224, 224), torch.randint(2, (BATCH,))
    times = []
    for _ in range(STEPS):
        started = time.perf_counter()
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
        times.append(time.perf_counter() - started)
    return min(times) / BATCH


if __name__ == "__main__":
    print(seconds_per_image())
