import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

from foodcurate.core.errors import BadPhotoError, OutOfMemoryError
from foodcurate.core.images import decode_image
from tests.support import SHARED_DATA, generate_jpeg, generate_textured_image, require_shared_data


def encode_image(image, image_format, **options):
    image.save(buffer := io.BytesIO(), image_format, **options)
    return buffer.getvalue()


def decode_pixel(data):
    return decode_image(data).image.getpixel((5, 5))


@pytest.mark.slow
@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_decode_image_exif_rotation_returns_upright_image(image_format):
    image = Image.new("RGB", (600, 400), "blue")
    image.paste("red", (0, 0, 300, 400))
    exif = Image.Exif()
    exif[0x0112] = 6
    decoded = decode_image(encode_image(image, image_format, exif=exif.tobytes()), min_size=100)
    assert (decoded.width, decoded.height) == (400, 600)
    assert decoded.image.width < decoded.image.height < 600
    assert decoded.image.getpixel((decoded.image.width - 5, 5)) == pytest.approx((255, 0, 0), abs=12)


def test_decode_image_non_rgb_mode_converts_colours():
    assert decode_pixel(encode_image(Image.new("RGBA", (20, 20), (0, 0, 0, 0)), "PNG")) == (255, 255, 255)
    assert decode_pixel(encode_image(Image.new("P", (20, 20), 0), "GIF", transparency=0)) == (255, 255, 255)
    assert decode_pixel(encode_image(Image.fromarray(np.full((20, 20), 0x8000, np.uint16)), "PNG")) == (
        128,
        128,
        128,
    )
    assert decode_pixel(encode_image(Image.new("CMYK", (20, 20), (0, 255, 255, 0)), "JPEG")) == pytest.approx(
        (255, 0, 0), abs=3
    )


def test_decode_image_icc_profile_applied_unless_equivalent_to_srgb():
    srgb_profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    renamed_profile = srgb_profile.replace("sRGB".encode("utf-16-be"), "mine".encode("utf-16-be"))
    swapped_profile = (
        renamed_profile.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    )
    red_image = Image.new("RGB", (20, 20), (200, 0, 0))
    assert decode_pixel(encode_image(red_image, "PNG", icc_profile=renamed_profile)) == (200, 0, 0)
    assert decode_pixel(encode_image(red_image, "PNG", icc_profile=swapped_profile)) == pytest.approx(
        (0, 0, 200), abs=1
    )
    assert decode_pixel(encode_image(red_image, "PNG", icc_profile=b"not a profile")) == (200, 0, 0)


@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}])
def test_decode_image_fast_progressive_jpeg_is_similar_and_rejects_truncation(options):
    image = generate_textured_image(0).resize((640, 480))
    preview = encode_image(
        image.resize((64, 48)), "JPEG", progressive=True
    )  # Embedded, like a camera's preview.
    baseline = encode_image(image, "JPEG", quality=85)
    progressive = encode_image(image, "JPEG", quality=85, progressive=True, comment=preview, **options)
    coarse = encode_image(image, "JPEG", quality=50, progressive=True)

    def decode_thumbnail(data, fast_decode=False):
        return np.asarray(decode_image(data, min_size=200, fast_decode=fast_decode).image, int)

    assert 0 < np.abs(decode_thumbnail(progressive, fast_decode=True) - decode_thumbnail(baseline)).mean() < 2
    assert np.array_equal(decode_thumbnail(progressive), decode_thumbnail(baseline))
    assert np.array_equal(decode_thumbnail(coarse, fast_decode=True), decode_thumbnail(coarse))
    with pytest.raises(BadPhotoError, match="cut short"):
        decode_thumbnail(progressive[:-200], fast_decode=True)


def test_decode_image_animation_returns_first_frame():
    first_frame, second_frame = (Image.new("RGB", (20, 20), name) for name in ("red", "blue"))
    assert decode_pixel(encode_image(first_frame, "GIF", save_all=True, append_images=[second_frame])) == (
        255,
        0,
        0,
    )


def build_png_with_declared_size(width, height):
    data = encode_image(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>", "not an image"),
        (generate_jpeg("pizza", 0)[:3000], "cut short"),
        (build_png_with_declared_size(16_000, 16_000), "over the limit of 210 megapixels"),
        (build_png_with_declared_size(60_000, 60_000), "over the limit of 210 megapixels"),
    ],
    ids=["empty", "html", "truncated", "large", "huge"],
)
def test_decode_image_invalid_file_raises_with_cause(data, cause):
    with pytest.raises(BadPhotoError, match=cause):
        decode_image(data)


@require_shared_data("formats")
def test_decode_image_all_exif_orientations_give_same_image():
    paths = sorted((SHARED_DATA / "formats" / "exif_orientation").glob("*.jpg"))
    for layout in {path.stem.split("_")[0] for path in paths}:
        thumbnails = [
            np.asarray(decode_image(path).image.resize((32, 32)), float)
            for path in paths
            if path.stem.startswith(layout)
        ]
        assert max(np.abs(thumbnail - thumbnails[0]).mean() for thumbnail in thumbnails) < 5
    assert len(paths) >= 8


def test_decode_image_without_pillow_heif_decodes_jpeg():
    script = (
        "import sys; sys.modules['pillow_heif'] = None; from foodcurate.core.images import decode_image;"
        "print(decode_image(sys.stdin.buffer.read()).format)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], input=generate_jpeg("pizza", 0))
    assert output.strip() == b"JPEG"


def build_png_chunk(chunk_type, payload, checksum_error=0):
    checksum = zlib.crc32(chunk_type + payload) ^ checksum_error
    return struct.pack(">I", len(payload)) + chunk_type + payload + struct.pack(">I", checksum)


@pytest.mark.parametrize(
    "chunk",
    [
        build_png_chunk(b"eXIf", b"not a TIFF header"),
        build_png_chunk(b"tEXt", b"Comment\0edited", checksum_error=1),
        build_png_chunk(b"zTXt", b"XMP\0\0" + zlib.compress(bytes(3_000_000))),
        build_png_chunk(b"pHYs", b"\0"),
    ],
    ids=["exif", "checksum", "large text", "short resolution"],
)
def test_decode_image_png_with_malformed_metadata_returns_pixels(chunk):
    data = encode_image(Image.new("RGB", (20, 20), (10, 20, 30)), "PNG")
    assert decode_pixel(data[:33] + chunk + data[33:]) == (10, 20, 30)
    with pytest.raises(BadPhotoError):
        decode_image(data[:33] + chunk + data[33:-30])


def test_decode_image_jpeg_with_malformed_metadata_is_still_upright():
    tags = struct.pack(
        "<HHI4sHHI4s", 0x112, 3, 1, b"\6\0\0\0", 0x11B, 2, 3, b"96\0\0"
    )  # A textual resolution.
    data = encode_image(
        Image.new("RGB", (60, 40)), "JPEG", exif=b"Exif\0\0II*\0\x08\0\0\0\2\0" + tags + bytes(4)
    )
    for prefix in (b"", b"\xff\xe0\x00\x06JFIF"):
        assert decode_image(data[:2] + prefix + data[2:]).image.size == (40, 60)


def test_decode_image_nearly_square_photo_reports_true_size():
    decoded = decode_image(encode_image(Image.new("RGB", (2048, 2047)), "JPEG"), min_size=200)
    assert (decoded.width, decoded.height) == (2048, 2047)


@pytest.mark.parametrize("level", [np.float32(0.5), np.float32(128), np.int32(0x8000), np.uint16(0x8000)])
def test_decode_image_deep_tiff_scales_levels(level):
    assert decode_pixel(encode_image(Image.fromarray(np.full((20, 20), level)), "TIFF")) == (128, 128, 128)


def test_decode_image_profile_with_srgb_in_its_name_is_still_converted():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped_profile = profile.replace(b"rXYZ", b"_XYZ").replace(b"gXYZ", b"rXYZ").replace(b"_XYZ", b"gXYZ")
    for icc_profile, expected in ((profile, (200, 0, 0)), (swapped_profile, (0, 200, 0))):
        data = encode_image(Image.new("RGB", (20, 20), (200, 0, 0)), "PNG", icc_profile=icc_profile)
        assert decode_pixel(data) == pytest.approx(expected, abs=1)


def test_decode_image_heif_with_p3_primaries_is_converted():
    image = Image.new("RGB", (64, 64), (234, 51, 35))  # The red of sRGB, in Display P3.
    data = encode_image(
        image, "HEIF", quality=-1, chroma=444, color_primaries=12, transfer_characteristics=13
    )
    assert decode_pixel(data) == pytest.approx((255, 0, 0), abs=6)


@pytest.mark.slow
def test_decode_image_heif_with_intact_thumbnail_reports_damaged_photo():
    data = encode_image(generate_textured_image(0), "HEIF", thumbnails=[200], quality=30)
    start = data.index(b"mdat") + 4
    with pytest.raises(BadPhotoError, match="damaged"):
        decode_image(data[:start] + bytes(500) + data[start + 500 :], min_size=64)


def test_decode_image_without_memory_does_not_report_damage(monkeypatch):
    def fail_allocation(*_):
        raise MemoryError

    data = generate_jpeg("pizza", 0)
    monkeypatch.setattr(Image.core, "new", fail_allocation)
    with pytest.raises(OutOfMemoryError, match="out of memory"):
        decode_image(data)


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF"])
def test_decode_image_at_full_size_converts_to_array(image_format):
    decoded = decode_image(encode_image(Image.new("RGB", (30, 20), "white"), image_format))
    assert np.asarray(decoded.image).shape == (20, 30, 3)
