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
        (",radius_error", ",note", "no column for radius_error"),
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


UNEQUAL = {"name": "PSR J0030+0451", "mass": 1.34, "mass_error": [0.16, 0.15], "radius": 12.71, "radius_error": 1.2}


@pytest.mark.parametrize(
    "text",
    [
        "name,mass,mass_error_minus,mass_error_plus,radius,radius_error\nPSR J0030+0451,1.34,0.16,0.15,12.71,1.2",
        "Source;M;M+;M-;R;+/-\nPSR J0030+0451;1,34;+0,15;-0,16;12,71;1,2",
        "Source  M (Msun)  R (km)\nPSR J0030+0451  1.34 +0.15 \N{MINUS SIGN}0.16  12.71 ± 1.2",
        "Source & $M$ ($M_\\odot$) & $R$ (km) \\\\\n\\hline\nPSR J0030+0451 & $1.34_{-0.16}^{+0.15}$ & $12.71 "
        "\\pm 1.2$ \\\\",
    ],
)
def test_unequal_errors_as_columns_or_as_papers_print_them(read, text):
    assert read(text) == [UNEQUAL]


def test_a_table_pasted_from_the_bnn_paper(read):
    header = "Observables\tM ($\\textup{M}_{\\odot}$)\t\tR (Km)\n\tMean\t$\\sigma$\tMean\t$\\sigma$\n"
    assert read(header + CLEAN.partition("\n")[2].replace(",", "\t")) == read(CLEAN)


def test_correlations_and_tidal_deformabilities_are_optional(read):
    stars = read("name,M,dM,R,dR,corr,Lambda,Lambda_error\nA,1.4,0.1,12,1,0.8,,\nB,1.3,0.1,,,,500,200")
    assert stars[0]["correlation"] == 0.8 and "tidal_deformability" not in stars[0] and "radius" not in stars[1]
    with pytest.raises(InputError, match=r"line 2 \(A\): the correlation is '80'"):
        read("name,M,dM,R,dR,corr\nA,1.4,0.1,12,1,80")
