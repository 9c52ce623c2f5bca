import contextlib

from hypothesis import given
from hypothesis import strategies as st

from trainer_client import SpecError
from trainer_client.contract.spec import parse_spec, with_options


@given(st.dictionaries(st.sampled_from(["a", "b", "think_tags"]), st.text()))
def test_any_value_survives_being_written_into_a_spec(options):
    assert parse_spec(with_options("format", options)).options == options


@given(st.text(alphabet='ab:=,"\\[] \n1'))
def test_any_text_is_a_spec_or_a_spec_error(text):
    with contextlib.suppress(SpecError):
        assert parse_spec(text).text == text


def test_common_options_are_kept_apart():
    spec = parse_spec('mine:timeout=2, weight=0.5,sep="a,b\\n",name=x')
    assert (spec.reward, spec.timeout, spec.weight, spec.label, spec.options) == ("mine", 2, 0.5, "x", {"sep": "a,b\n"})
