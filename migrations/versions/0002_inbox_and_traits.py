"""Adds the inbox, the traits of each step, and the reason why an effect failed."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_STEPS_WITH = {
    "routine": "clarify write_spec approve_spec approve_plan baseline reproduce split interview develop review_hunks "
    "check judge_check review_task approve_task diagnose try_fix chat_reply chat_review interrupted return",
    "starts_unit": "start_task chat_turn",
    "passive": "hand_edit git_change interrupted return undo init ask answer_question",
    "founds": "new",
    "asks": "answer",
    "drafts": "develop try_fix chat_reply",
    "admits": "review_hunks",
    "applies": "apply_edits",
    "commits": "commit",
}


def upgrade() -> None:
    op.create_table(
        "inbox",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("body", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("effect_id", sa.Integer(), sa.ForeignKey("effects.id", name="fk_inbox_effect_id")),
        sa.Column("seal", sa.Text()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("taken_in", sa.Integer(), sa.ForeignKey("steps.id", name="fk_inbox_taken_in")),
        sa.Column("at", sa.DateTime(), nullable=False),
    )
    op.add_column("effects", sa.Column("error", sa.Text(), nullable=False, server_default=""))
    op.add_column("steps", sa.Column("traits", sa.Text(), nullable=False, server_default=""))
    add_trait = sa.text("UPDATE steps SET traits = trim(traits || ' ' || :trait) WHERE name = :name")
    rows = [{"trait": trait, "name": name} for trait, names in _STEPS_WITH.items() for name in names.split()]
    op.get_bind().execute(add_trait, rows)
