"""Star catalogues as people save them."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nsdist import InputError
from nsdist.formats.stars import read_stars, stars_from_columns

CLEAN = "name,mass,mass_error,radius,radius_error\nPSR A,1.44,0.07,13.6,0.85\nM28,1.08,0.3,8.89,1.16\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("stars") / "stars.csv"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_stars(path).records()

    return read


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , "),
        "My stars, 2026\n\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
        "# " + CLEAN + "# the end\n",
        CLEAN.replace("name,mass,mass_error,radius,radius_error", "Source,M [Msun],dM,R (km),sigma_R"),
        "RADIUS,RADIUS_ERROR,Name,note,Mass,Mass Error\n13.6,0.85,PSR A,x,1.44,7e-2\n8.89,1.16,M28,,1.08,.3",
    ],
)
def test_a_variant_reads_as_the_clean_file(read, text):
    assert read(text) == read(CLEAN)
    assert read(text)[1] == {"name": "M28", "mass": 1.08, "mass_error": 0.3, "radius": 8.89, "radius_error": 1.16}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.3,", ",", r"line 3 \(M28\): the mass_error is missing"),
        ("0.3,", "-0.3,", r"line 3 \(M28\): the mass_error is -0.3"),
        ("8.89", "8890", "line 3 .* Check the unit"),
        ("1.08,0.3,8.89,1.16", "8.89,1.16,1.08,0.3", "line 3 .* swapped"),
        ("8.89", "about 9", "'about 9', which is not a number"),
        ("M28", "PSR A", "also on line 2"),
        ("1.08", "1,08", "line 3: it has 6 cells"),
        (",radius_error", "", "no column for radius_error"),
        ("name,mass,mass_error,radius,radius_error\n", "", "no header"),
    ],
)
def test_a_fault_is_named_with_its_line(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN.replace(old, new))


@settings(max_examples=300)
@given(position=st.integers(0, len(CLEAN)), cut=st.integers(0, 10), junk=st.binary(max_size=6))
def test_any_damage_gives_plausible_stars_or_a_clear_error(read, position, cut, junk):
    with contextlib.suppress(InputError):
        stars = read(CLEAN.encode()[:position] + junk + CLEAN.encode()[position + cut :])
        assert all(0 < star["mass"] <= 5 and 4 <= star["radius"] <= 40 for star in stars)


def test_columns_from_python_read_as_the_file_does(read):
    records = read(CLEAN)
    assert stars_from_columns({key: [star[key] for star in records] for key in records[0]}).records() == records
