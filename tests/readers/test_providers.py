"""Layouts that no real file at hand shows, made up after their providers' descriptions."""

import pytest

from tests.readers.conftest import flat, starts, values

CPT = "xmlns:cpt=http://iri.columbia.edu/CPT/v10/\n"
SAMPLES = {
    "cpt": CPT + "cpt:field=p, cpt:nrow=2, cpt:ncol=1, cpt:row=T, cpt:col=station, cpt:missing=-1\n"
    "\t007\ncpt:Y\t5\ncpt:X\t6\n1982-12/02\t37.\n1983-12/1984-02\t-1\n",
    "nclimdiv": "0405022020  -9.99" + "  10.00" + " -99.90" * 10 + "\n",
    "ghcn_dly": "USC00000001202002PRCP   25  7   99 X7" + "-9999   " * 26 + "    3  7" * 3 + "\n",
    "ghcn_csv": "USC00000001,20200101,TMAX,-25,,,7,0700\nUSC00000001,20200102,TMAX,999,,X,7,\n",
    "psl": "2019 2019\n2019" + " 1.5" * 2 + " -9.9" * 10 + "\n -9.9\nAn index\n",
    "cpc": "SOI\nANOMALY\nYEAR   JAN   FEB   MAR\n2020   1.0-999.9   2.0\n\nSTANDARDIZED DATA\n"
    "YEAR   JAN   FEB   MAR\n2020   0.5-999.9  -0.7\n",
    "rmm": "RMM\n year, month, day, RMM1, RMM2, phase, amplitude.\n"
    "2020 1 1 1.5E-01 1 5 1.0 Final\n2020 1 2 1.E36 1.E36 999 1.E36 Missing\n",
    "rdb": "# made up\n"
    + "".join(
        f"agency_cd\tsite_no\tdatetime\t{n}_00060_00003\t{n}_00060_00003_cd\n5s\t15s\t20d\t14n\t10s\n"
        f"USGS\t0{n}\t2020-01-01\t{n}\tA\nUSGS\t0{n}\t2020-01-02\tIce\tP\n"
        for n in (1, 2)
    ),
    "snotel": "# SNOTEL\nDate,Low (1) Snow Depth (in) Start of Day Values,"
    "High (2) Snow Depth (in) Start of Day Values\n2020-01-01,1,2\n2020-01-02,3,4\n",
    "cdec": "STATION_ID,DURATION,SENSOR_NUMBER,SENSOR_TYPE,DATE TIME,OBS DATE,"
    "VALUE,DATA_FLAG,UNITS\n"
    "ABC,M,65,MON FNF,20200101 0000,,12, ,AF\nABC,M,65,MON FNF,20200201 0000,,BRT, ,AF\n",
    "climate_at_a_glance": "# Title: Utah November-March Precipitation\n# Units: Inches\n"
    "# Missing: -99\nDate,Value\n201903,7.5\n202003,-99\n",
}
EXPECTED = {
    "cpt": ("p", None, "3_months", "1982-12-01", [37, None]),
    "nclimdiv": ("tavg", "degF", "month", "2020-01-01", [-9.99, 10]),
    "ghcn_dly": ("PRCP", "mm", "day", "2020-02-01", [2.5, None, 0.3]),
    "ghcn_csv": ("TMAX", "degC", "day", "2020-01-01", [-2.5, None]),
    "psl": ("value", None, "month", "2019-01-01", [1.5, 1.5]),
    "cpc": ("standardized", None, "month", "2020-01-01", [0.5, -0.7]),
    "rmm": ("RMM1", None, "day", "2020-01-01", [0.15, None]),
    "rdb": ("discharge", "cfs", "day", "2020-01-01", [1, 2, None, None]),
    "snotel": ("Snow Depth Start of Day Values", "in", "day", "2020-01-01", [1, 2, 3, 4]),
    "cdec": ("MON FNF", "af", "month", "2020-01-01", [12, None]),
    "climate_at_a_glance": ("Value", "Inches", "5_months", "2018-11-01", [7.5, None]),
}


@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_each_provider_is_recognised_with_its_units_and_codes(load, kind, ending):
    dataset = load(SAMPLES[kind].replace("\n", ending))
    name = EXPECTED[kind][0]
    found = dataset.variables[name].units, dataset.periods.step, starts(dataset)[0]
    assert dataset.origin.format == kind
    assert (name, *found, flat(dataset, name)) == EXPECTED[kind]


@pytest.mark.parametrize(
    ("kind", "lost"), [("cpt", 19), ("nclimdiv", 3), ("psl", 20), ("ghcn_dly", 9)]
)
def test_a_cut_file_is_refused(refusal, kind, lost):
    assert "truncated" in str(refusal(SAMPLES[kind][:-lost]))


def test_cpt_members_and_a_winter_that_ends_next_year(load):
    tags = "cpt:field=p, cpt:S=2020-10-01, cpt:T=2020-12/02, cpt:row=Y, cpt:col=X, cpt:M=1"
    text = f"{CPT}{tags}, cpt:nrow=2, cpt:ncol=1\n\t9\n5\t1\n4\t2\ncpt:M=2\n\t9\n5\t3\n4\t4\n"
    dataset = load(text)
    assert values(dataset).tolist() == [[[[2, 1], [4, 3]]]]
    assert [str(end[0, 0]) for end in dataset.leads.bounds(dataset.periods.start)] == [
        "2020-12-01",
        "2021-02-28",
    ]


def test_climate_data_online_must_show_or_be_told_its_units(load, refusal):
    text = "STATION,NAME,DATE,PRCP\nUSC00000001,A,2020-01-01,1.5\nUSC00000001,A,2020-01-02,0\n"
    assert refusal(text).field == "unit_system"
    assert load(text, unit_system="metric").variables["PRCP"].units == "mm"
    assert load(text.replace("1.5", "1.52")).variables["PRCP"].units == "inches"
    assert load(text.replace("PRCP", "PRCP (mm)")).variables["PRCP"].units == "mm"


@pytest.mark.parametrize("name", ["psl", "nclimdiv"])
def test_a_monthly_analysis_is_not_out_on_the_first(load, name):
    assert load(SAMPLES[name]).latency_days == 3
    assert load(SAMPLES[name], latency_days=0).latency_days == 0
