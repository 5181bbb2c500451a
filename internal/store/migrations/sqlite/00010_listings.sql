-- +goose Up
-- A gig enters each of these once, unless it returns to the board. A purchase enters neither.
CREATE INDEX gigs_best_paid ON gigs (reward_amount, seq) WHERE state = 'DISCOVERABLE' AND purchase_offering = '';
CREATE INDEX gigs_finished ON gigs (updated_at, seq)
  WHERE state IN ('CLOSED', 'CANCELLED', 'EXPIRED', 'FAILED') AND public AND open_to IN ('all', 'some');
