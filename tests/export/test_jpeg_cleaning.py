"""Converting photos to upright sRGB JPEG without metadata."""

import io

import numpy as np
import pytest
from PIL import Image, ImageCms

from foodcurate.core.images import decode_image
from foodcurate.export.jpeg_cleaning import clean_jpeg
from tests.support import SHARED_DATA, generate_textured_image, require_shared_data

ORIENTATION_TAG, ARTIST_TAG = 0x0112, 0x013B


def encode_image(image, format_name="JPEG", **options):
    image.save(buffer := io.BytesIO(), format_name, **options)
    return buffer.getvalue()


def open_image(data):
    return Image.open(io.BytesIO(data))


@pytest.fixture
def image():
    return generate_textured_image(0)


@pytest.mark.parametrize("orientation", [0, 1, 6])
@pytest.mark.parametrize("is_progressive", [False, True])
def test_clean_jpeg_with_metadata_strips_it_and_applies_orientation(image, orientation, is_progressive):
    exif = Image.Exif()
    exif[ORIENTATION_TAG], exif[ARTIST_TAG] = orientation, "private"
    data = encode_image(image, exif=exif, comment="private", xmp=b"private", progressive=is_progressive)
    data_with_final_comment = data[:-2] + b"\xff\xfe\x00\x09private\xff\xd9"
    cleaned_data = clean_jpeg(data_with_final_comment + b"private clip")
    assert b"private" not in cleaned_data
    if orientation != 6:
        assert np.array_equal(open_image(cleaned_data), open_image(data))
    else:
        assert open_image(cleaned_data).size == (360, 480)


def test_clean_jpeg_orientation_in_little_endian_exif_or_xmp_is_applied(image):
    exif = Image.Exif()
    exif[ORIENTATION_TAG], exif.endian = 8, "<"
    for options in ({"exif": exif}, {"xmp": b'<x tiff:Orientation="6"/>'}):
        assert open_image(clean_jpeg(encode_image(image, **options))).size == (360, 480)


def test_clean_jpeg_icc_profile_is_applied_only_if_not_srgb(image):
    srgb_profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    renamed_profile = srgb_profile.replace("sRGB".encode("utf-16-be"), "Mine".encode("utf-16-be"))
    assert clean_jpeg(encode_image(image, icc_profile=renamed_profile)) == encode_image(image)
    bgr_profile = (
        renamed_profile.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    )
    red_jpeg = encode_image(Image.new("RGB", (16, 16), "red"), icc_profile=bgr_profile)
    assert open_image(clean_jpeg(red_jpeg)).getpixel((8, 8)) == pytest.approx((0, 0, 255), abs=5)


@pytest.mark.parametrize(("mode", "format_name"), [("L", "JPEG"), ("CMYK", "JPEG"), ("RGBA", "WEBP")])
def test_clean_jpeg_other_mode_or_format_becomes_rgb_jpeg(image, mode, format_name):
    cleaned_image = open_image(clean_jpeg(encode_image(image.convert(mode), format_name)))
    assert (cleaned_image.format, cleaned_image.mode, cleaned_image.size) == ("JPEG", "RGB", (480, 360))


@pytest.mark.slow
@require_shared_data("formats")
def test_clean_jpeg_common_formats_keep_appearance_without_metadata():
    for path in sorted(path for path in (SHARED_DATA / "formats").rglob("*") if path.is_file()):
        cleaned_image = open_image(clean_jpeg(path.read_bytes()))
        assert (cleaned_image.format, cleaned_image.mode) == ("JPEG", "RGB"), path
        assert {name for name, _ in cleaned_image.applist} <= {"APP0", "APP14"}, path
        actual_pixels = np.asarray(cleaned_image.resize((8, 8)), float)
        expected_pixels = np.asarray(decode_image(path).image.resize((8, 8)), float)
        assert np.abs(actual_pixels - expected_pixels).mean() < 3, path
