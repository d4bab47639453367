"""Non-intrusive load monitoring: appliances, the bank that splits a house among them, and how they are learnt."""
