package service

import "context"

// Pause suspends an active goal.
func (s *Service) Pause(ctx context.Context, id string) (Goal, error) {
	return s.update(ctx, id, func(g *Goal) (*Event, error) {
		if g.Status != Active {
			return nil, conflict("the goal is %s, and only an active one can be paused", g.Status)
		}
		g.Status = Paused
		return &Event{Kind: EventPaused}, nil
	})
}

// Resume makes a paused goal active, unless its conversation has another active
// goal, or it is persistent and its budget is spent.
func (s *Service) Resume(ctx context.Context, id string) (Goal, error) {
	return s.update(ctx, id, func(g *Goal) (*Event, error) {
		if g.Status != Paused {
			return nil, conflict("the goal is %s, and only a paused one can be resumed", g.Status)
		}
		if g.Persistent && g.budgetSpent() {
			return nil, conflict("the goal's budget is spent; raise it first")
		}
		g.Status = Active
		return &Event{Kind: EventResumed}, nil
	})
}

// Abandon ends an active or paused goal.
func (s *Service) Abandon(ctx context.Context, id string) (Goal, error) {
	return s.update(ctx, id, func(g *Goal) (*Event, error) {
		if g.Status.Terminal() {
			return nil, conflict("the goal is already %s", g.Status)
		}
		g.Status = Abandoned
		return &Event{Kind: EventAbandoned}, nil
	})
}

// Exhaust stops an active goal whose budget is spent: a persistent one is
// paused, any other ends as exhausted. [Service.Record] does not do this by
// itself, so that a goal can still be completed on its last turn.
func (s *Service) Exhaust(ctx context.Context, id string) (Goal, error) {
	return s.update(ctx, id, func(g *Goal) (*Event, error) {
		switch {
		case g.Status != Active:
			return nil, conflict("the goal is %s, and only an active one can be exhausted", g.Status)
		case !g.budgetSpent():
			return nil, conflict("the goal still has budget")
		case g.Persistent:
			g.Status = Paused
			return &Event{Kind: EventPaused, Detail: "the budget is spent"}, nil
		}
		g.Status = Exhausted
		return &Event{Kind: EventExhausted}, nil
	})
}
