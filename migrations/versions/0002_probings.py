"""The probes behind a trust report."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_LINKS = {"run_id": "runs", "evaluation_id": "evaluations", "job_id": "jobs"}


def upgrade() -> None:
    op.create_table(
        "probings",
        sa.Column("id", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in _LINKS),
        sa.Column("outcome", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        *(
            sa.ForeignKeyConstraint([name], [f"{table}.id"], name=op.f(f"fk_probings_{name}"))
            for name, table in _LINKS.items()
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_probings")),
        sqlite_autoincrement=True,
    )
    for name in _LINKS:
        op.create_index(op.f(f"ix_probings_{name}"), "probings", [name], unique=False)
