"""Indexes for one person's decisions, and for the masks page."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_index(op.f("ix_decisions_user_id"), "decisions", ["user_id"])
    columns = ["mask_doubt", "mask_verdict", "mask_origin", "original_mask", "mended_mask"]
    op.create_index("ix_images_masks", "images", ["dataset_id", "excluded", *columns])
