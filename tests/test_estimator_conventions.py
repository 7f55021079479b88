import pytest
from sklearn.model_selection import cross_val_predict
from sklearn.utils import estimator_checks

from shardtag.estimator import SequenceTagger


@pytest.mark.parametrize(
    "check",
    [
        "check_no_attributes_set_in_init",
        "check_get_params_invariance",
        "check_set_params",
        "check_parameters_default_constructible",
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_mixin_order",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_estimators_unfitted",
    ],
)
def test_scikit_learns_checks_that_need_no_matrix(check):
    getattr(estimator_checks, check)("SequenceTagger", SequenceTagger())


def test_folds_of_equal_and_of_unequal_lengths_are_joined():
    y = [["A", "B"], ["A", "B"], ["A"], ["A", "B", "B"]]
    X = [[{"w": label} for label in labels] for labels in y]
    assert cross_val_predict(SequenceTagger(epochs=9), X, y, cv=2).tolist() == y


def test_classes_size_and_attributes(tmp_path):
    tagger = SequenceTagger().partial_fit([[{"w": "a"}, {"w": "b"}]] * 9, [["A", "B"]] * 9, classes=["A", "B", "C"])
    assert tagger.classes_ == ["A", "B", "C"]
    assert "w:b" in tagger.attributes_
    tagger.model_.save(tmp_path / "model")
    assert tagger.size_ == (tmp_path / "model").stat().st_size
