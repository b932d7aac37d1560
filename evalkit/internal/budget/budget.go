// Package budget keeps one sum of spend for all test binaries of a go test command.
package budget

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"
)

// ErrSpent refuses a call that does not fit, although no other is in flight.
var ErrSpent = errors.New("the budget is spent")

// dust is below any price, and above the rounding errors of a sum.
const dust = 1e-9

// An Account is what one run has spent, in US dollars.
type Account struct {
	USD   float64 `json:"usd"`
	Shard Shard   `json:"shard,omitzero"`
}

// A Shard is part Index of Count. The zero Shard is the whole.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// A Limit is the budget of all shards together, and the shard that asks.
type Limit struct {
	USD   float64
	Shard Shard
}

// books is all that the processes of a command share.
type books struct {
	Accounts map[string]Account `json:"accounts"` // by run
	Held     map[string]float64 `json:"held"`     // for calls in flight, by process
}

// left returns what is not spent of the shard's share. Shards cannot see each
// other, so each answers for its own spend and for a part of what was spent
// under another division, and never gets more than its part of what remains.
func (b *books) left(l Limit) float64 {
	var all, own, undivided float64
	for _, a := range b.Accounts {
		all += a.USD
		if a.Shard == l.Shard {
			own += a.USD
		} else if a.Shard.Count != l.Shard.Count {
			undivided += a.USD
		}
	}
	n := float64(max(l.Shard.Count, 1))
	return min((l.USD-undivided)/n-own, (l.USD-all)/n)
}

func (b *books) held() (usd float64) {
	for _, held := range b.Held {
		usd += held
	}
	return usd
}

// A Ledger is one process's view of the books.
type Ledger struct {
	queue    chan struct{} // calls are admitted in turn, so that small ones starve no large one
	released chan struct{}

	mu     sync.Mutex
	books  books
	shared *sharedFile // nil if no other process takes part
	name   string
	holds  map[*float64]bool
}

// Open returns the ledger that is kept in dir, or with no dir one in memory.
// The name tells this process from the others.
func Open(dir, name string) *Ledger {
	l := &Ledger{
		queue: make(chan struct{}, 1), released: make(chan struct{}, 1), name: name, holds: map[*float64]bool{},
		books: books{Accounts: map[string]Account{}, Held: map[string]float64{}},
	}
	if dir != "" {
		l.shared = &sharedFile{dir: dir, name: name}
	}
	return l
}

func (l *Ledger) update(change func(*books)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	apply := func() {
		change(&l.books)
		l.books.Held[l.name] = 0
		for usd := range l.holds {
			l.books.Held[l.name] += *usd
		}
	}
	if l.shared == nil {
		apply()
		return nil
	}
	return l.shared.update(&l.books, apply)
}

// Add counts usd to a run's account.
func (l *Ledger) Add(run string, shard Shard, usd float64) error {
	return l.update(func(b *books) { b.Accounts[run] = Account{b.Accounts[run].USD + usd, shard} })
}

// Merge takes in the accounts of earlier runs, each once however many name it,
// and returns all accounts.
func (l *Ledger) Merge(earlier map[string]Account) (all map[string]Account, err error) {
	err = l.update(func(b *books) {
		for run, a := range earlier {
			if a.USD > b.Accounts[run].USD {
				b.Accounts[run] = a
			}
		}
		all = maps.Clone(b.Accounts)
	})
	return all, err
}

// Spent reports whether nothing is left.
func (l *Ledger) Spent(limit Limit) (spent bool, err error) {
	err = l.update(func(b *books) { spent = b.left(limit) <= dust })
	return spent, err
}

// A Hold is money set aside for a call in flight.
type Hold struct {
	// Room is what the budget had left beside the other holds.
	Room float64
	// Release ends the hold, once the call's cost has been added.
	Release func()
}

// Reserve sets aside the most that a call is likely to cost. If that does not
// fit it calls waiting, and waits for calls in flight. With none in flight it
// is enough that the least fits. quote is asked anew at each try.
func (l *Ledger) Reserve(ctx context.Context, limit Limit, quote func() (least, most float64), waiting func()) (Hold, error) {
	select {
	case l.queue <- struct{}{}:
	default:
		waiting()
		select {
		case l.queue <- struct{}{}:
		case <-ctx.Done():
			return Hold{}, context.Cause(ctx)
		}
	}
	defer func() { <-l.queue }()
	for {
		hold, err := l.try(limit, quote)
		if hold.Release != nil || err != nil {
			return hold, err
		}
		waiting()
		select {
		case <-l.released:
		case <-time.After(50 * time.Millisecond): // another process gives no sign
		case <-ctx.Done():
			return Hold{}, context.Cause(ctx)
		}
	}
}

// try returns the zero Hold if the call has to wait.
func (l *Ledger) try(limit Limit, quote func() (least, most float64)) (hold Hold, err error) {
	var usd float64
	var refusal error
	release := func() {
		_ = l.update(func(*books) { delete(l.holds, &usd) }) // the next call meets the error
		select {
		case l.released <- struct{}{}:
		default:
		}
	}
	err = l.update(func(b *books) {
		least, most := quote()
		left, held := b.left(limit), b.held()
		switch {
		case left <= dust || least > limit.USD+dust || held == 0 && least > left+dust:
			refusal = ErrSpent
		case held == 0 || held+most <= left+dust:
			usd = max(min(most, left), dust)
			l.holds[&usd] = true
			hold = Hold{Room: left - held, Release: sync.OnceFunc(release)}
		}
	})
	if err != nil {
		release()
		return Hold{}, err
	}
	return hold, refusal
}
