"""What the models read, say and hear."""

SHORT = "The ferry leaves at seven."
SENTENCE = (
    "When the tide goes out, the children walk across the sand to look at the old lighthouse."
)
PARAGRAPH = (
    f"{SENTENCE} Nobody has lived there for forty years, but the lamp still turns every night, and "
    "the fishing boats still steer by it. In winter the road is often under water, so the village "
    "keeps a store of flour, oil and candles in the school. The teacher, who came from the city "
    "and meant to stay for a single term, now writes down the height of every storm in a small "
    "green book. She says that the sea has risen by the width of her hand since she arrived."
)
