"""Each outcome's steps: opening a node, its regression's terms, split rules and leaves."""
