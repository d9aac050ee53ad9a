"""Heads whose view is known."""

from dataclasses import dataclass, fields

from crosspose.faces.head_crop import HeadCrop

Angles = tuple[float, float]  # yaw and pitch


@dataclass(frozen=True, eq=False, kw_only=True)
class ViewedHead(HeadCrop):
    """A head in the ``view`` of that name, whose ``nominal`` angles may be known."""

    view: str
    nominal: Angles | None = None


def in_view(head: HeadCrop, view: str, nominal: Angles | None = None) -> ViewedHead:
    parts = {field.name: getattr(head, field.name) for field in fields(HeadCrop)}
    viewed = ViewedHead(**parts, view=view, nominal=nominal)
    vars(viewed)["fit"] = head.fit  # it is slow to make again
    return viewed


def measured(head: HeadCrop) -> Angles:
    return head.fit.camera.yaw, head.fit.camera.pitch
