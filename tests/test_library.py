import headwater
from headwater.readers.objects import as_dataset
from headwater.simulation import simulate_climate
from tests.specs import datasets, winter


def test_a_selection_reuses_a_model_only_on_the_data_that_trained_it():
    data, other = (
        {name: as_dataset(each) for name, each in datasets(simulate_climate(seed)).items()}
        for seed in (0, 1)
    )
    models = {"mine": headwater.train(winter(), data)}
    spec = {"candidates": [{"model": "mine"}, {"method": {"kind": "climatology"}}]}

    assert headwater.select(spec, data, models=models).models["mine"] is models["mine"]
    retrained = headwater.select(spec, other, models=models).models["mine"]
    assert retrained.skill == headwater.train(winter(), other).skill != models["mine"].skill
