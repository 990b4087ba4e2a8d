"""Decisions go first. What review pages load ahead waits, or it would crowd them out."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator

from fastapi import Depends, Request


class Turns:
    def __init__(self) -> None:
        half = max(1, (os.process_cpu_count() or 1) // 2)
        self.planning, self.drawing = asyncio.Semaphore(half), asyncio.Semaphore(half)
        self._urgent, self._calm = 0, asyncio.Event()

    @contextlib.asynccontextmanager
    async def first(self) -> AsyncIterator[None]:
        self._urgent += 1
        self._calm.clear()
        try:
            yield
        finally:
            self._urgent -= 1
            if not self._urgent:
                self._calm.set()

    @contextlib.asynccontextmanager
    async def later(self, places: asyncio.Semaphore) -> AsyncIterator[None]:
        async with places:
            if self._urgent:
                await self._calm.wait()
            yield


async def _first(request: Request) -> AsyncIterator[None]:
    async with request.app.state.turns.first():
        yield


async def _planning(request: Request) -> AsyncIterator[None]:
    turns: Turns = request.app.state.turns
    async with turns.later(turns.planning):
        yield


async def _drawing(request: Request) -> AsyncIterator[None]:
    turns: Turns = request.app.state.turns
    # A heat map may wait for a worker, and must hold up no other picture.
    asked = request.query_params.keys()
    is_for_review = asked & {"cell", "veil"} and not asked & {"prototype", "evidence"}
    async with turns.later(turns.drawing) if is_for_review else contextlib.nullcontext():
        yield


GOES_FIRST, PLANS_AHEAD, DRAWS_AHEAD = (
    [Depends(each, scope="function")] for each in (_first, _planning, _drawing)
)
