"""Matrix instructions: their shapes, register layouts and arithmetic."""
