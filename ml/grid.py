"""Where things are in an image. A box is (left, top, right, bottom), from 0 to 1."""

from dataclasses import dataclass

Box = tuple[float, float, float, float]

# A box is in the lesion from this share on, so that the border counts.
IN_LESION_SHARE = 0.25


def centre(box: Box) -> tuple[float, float]:
    left, top, right, bottom = box
    return (left + right) / 2, (top + bottom) / 2


def holds(box: Box, point: tuple[float, float]) -> bool:
    left, top, right, bottom = box
    return left <= point[0] < right and top <= point[1] < bottom


def same_patch(first: Box, second: Box) -> bool:
    return holds(first, centre(second)) or holds(second, centre(first))


def surroundings(box: Box, times: float = 4) -> Box:
    """A box so many times as wide and high around this one."""
    left, top, right, bottom = box
    return box_around(centre(box), times * (right - left), times * (bottom - top))


def box_around(point: tuple[float, float], width: float, height: float) -> Box:
    """Moved or cut to fit the image."""
    x, y = point
    width, height = min(width, 1), min(height, 1)
    left, top = min(max(x - width / 2, 0), 1 - width), min(max(y - height / 2, 0), 1 - height)
    return left, top, left + width, top + height


@dataclass(frozen=True)
class Grid:
    """A square feature map whose cells are numbered row by row."""

    side: int
    window_side: int | None = None
    """Cells along a window that is encoded alone; None when every cell sees the whole image."""

    @property
    def cells(self) -> int:
        return self.side**2

    def box(self, cell: int) -> Box:
        row, column = divmod(cell, self.side)
        return self._square(row, column, 1)

    def cell_at(self, box: Box) -> int:
        column, row = (min(int(value * self.side), self.side - 1) for value in centre(box))
        return row * self.side + column

    def cells_of_patch(self, box: Box) -> list[int]:
        left, top, right, bottom = (min(int(edge * self.side), self.side - 1) for edge in box)
        touched = (
            row * self.side + column
            for row in range(top, bottom + 1)
            for column in range(left, right + 1)
        )
        own = self.cell_at(box)  # Rounding may put a centre on a line in neither cell.
        return [cell for cell in touched if cell == own or same_patch(box, self.box(cell))]

    def window(self, cell: int) -> Box:
        """What a cell is pictured as: its window, or without windows the cells around it."""
        if self.window_side is None:
            span = min(3, self.side)
            row, column = (min(max(at - 1, 0), self.side - span) for at in divmod(cell, self.side))
        else:
            span = self.window_side
            row, column = (at - at % span for at in divmod(cell, self.side))
        return self._square(row, column, span)

    def window_numbers(self) -> list[int]:
        """For each cell, a number that it shares with the cells pictured by the same window."""
        numbers: dict[Box, int] = {}
        return [numbers.setdefault(self.window(cell), len(numbers)) for cell in range(self.cells)]

    def _square(self, row: int, column: int, span: int) -> Box:
        side = self.side
        return column / side, row / side, (column + span) / side, (row + span) / side
