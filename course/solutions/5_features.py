# The second template lets verbs with the same ending share what is learnt.
my_templates = ["lexicon: source target", "lexicon: source target.suffix1"]
