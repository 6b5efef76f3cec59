"""The pipeline that every outcome shares: units, draws, corrections, and one decision."""
