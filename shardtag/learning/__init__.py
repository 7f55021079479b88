"""Update rules, mixing and averaging."""
