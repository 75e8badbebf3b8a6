"""What results say: ranks, scores and history."""
