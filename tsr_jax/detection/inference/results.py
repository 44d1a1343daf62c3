"""What a user gets for a sign that was found."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Detection:
    """One sign in one photo or frame.

    Attributes:
        path: The file, or `image N` for the one at place N among those given.
        frame: Its number in a video, from 0. For a photo, 0.
        label: The class, or `unknown`. In a video, it is the same for all of a track.
        confidence: The chance that there is a sign, and that this is its name.
        box_xyxy: Left, top, right and bottom, in the pixels of the upright frame.
        track: In a video, the number of the physical sign.
        time_s: In a video, the frame's time.
    """

    path: str
    frame: int
    label: str
    confidence: float
    box_xyxy: tuple[float, float, float, float]
    track: int | None = None
    time_s: float | None = None
