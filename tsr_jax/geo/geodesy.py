"""Distances and a local projection on the WGS 84 ellipsoid."""

import numpy as np
import pyproj
from jaxtyping import Float

WGS84 = pyproj.Geod(ellps="WGS84")
# Degrees. GeoJSON and maps put the longitude first.
LatLon = Float[np.ndarray, "*points 2"]
LonLat = Float[np.ndarray, "*points 2"]


def geodesic_m(start: LatLon, end: LatLon) -> Float[np.ndarray, "*points"]:
    return WGS84.inv(start[..., 1], start[..., 0], end[..., 1], end[..., 0])[2]


def to_local_km(origin: LonLat, points: LonLat) -> Float[np.ndarray, "points 2"]:
    """East and north of `origin`, in the azimuthal equidistant projection."""
    east, north = (np.full(len(points), x) for x in origin)
    bearing, _, length_m = WGS84.inv(east, north, points[:, 0], points[:, 1])
    offset = length_m / 1000 * np.exp(1j * np.radians(90 - bearing))
    return np.stack([offset.real, offset.imag], -1)


def wrap_longitude(degrees: np.ndarray) -> np.ndarray:
    return (degrees + 180) % 360 - 180
