"""Items with their labels, groups, splits and judgements, whatever their medium."""
