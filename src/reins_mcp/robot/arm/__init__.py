"""An arm: its model, scene and plans over either back end, and the contract under which it moves."""
