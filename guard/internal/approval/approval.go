// Package approval stores the requests that wait for `guard approve`, and the approvals given to them.
//
// When nobody can be asked, the engine files a [Request] and shows its short code. A person grants it from
// another terminal, and the agent's next attempt at the same action spends the approval. All requests are in
// one locked JSON file, and each expires.
package approval

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	"github.com/progent-guard/guard/guard/internal/state"
)

const (
	// Lifetime is how long an approval stays valid.
	Lifetime = 10 * time.Minute
	// requestLifetime is how long a request waits for a person.
	requestLifetime = time.Hour
	// reuseWindow is how long a spent approval still covers the same proposal, which may pass through several hooks.
	reuseWindow = 30 * time.Second
	maxRequests = 100
)

// A Request is an action that waits for a person's approval, or has it.
type Request struct {
	Code string `json:"code"`
	// Key is a hash of the action, its folder and its effects.
	Key string `json:"key"`
	// SessionKey is the key to store in Session if the approval is for the whole session.
	SessionKey string `json:"session_key"`
	Session    string `json:"session"`
	Dir        string `json:"dir"`
	Action     string `json:"action"`
	// Question is the text to show the person. It is safe to print on a terminal.
	Question   string    `json:"question"`
	ApprovedBy string    `json:"approved_by,omitempty"`
	Expires    time.Time `json:"expires"`
	// SpentOn is the id of the proposal that the approval was used for.
	SpentOn string `json:"spent_on,omitempty"`
	// Remedy has the rules that the answer "always" adds, or WhyNoRemedy says why there are none.
	Remedy      string `json:"remedy,omitempty"`
	WhyNoRemedy string `json:"why_no_remedy,omitempty"`
}

// A Store holds the requests of one state folder.
type Store struct {
	record state.Record[[]Request]
	now    func() time.Time
}

// In returns the store of a state folder.
func In(stateDir string) Store {
	path := filepath.Join(stateDir, "approvals", "requests.json")
	return Store{state.Record[[]Request]{Path: path, Version: 1}, time.Now}
}

// Ask files a request and returns its code. Asking again gives the same code.
func (s Store) Ask(request Request) (string, error) {
	err := s.update(func(requests []Request) ([]Request, error) {
		same := func(r Request) bool { return r.Key == request.Key && r.Session == request.Session && r.SpentOn == "" }
		if i := slices.IndexFunc(requests, same); i >= 0 {
			requests[i].Remedy, requests[i].WhyNoRemedy = request.Remedy, request.WhyNoRemedy // a policy may have changed
			request = requests[i]
			return requests, nil
		}
		for request.Code == "" || indexOf(requests, request.Code) >= 0 {
			request.Code = fmt.Sprintf("%04x", rand.N(1<<16))
		}
		request.Expires = s.now().Add(requestLifetime)
		return append(requests[max(0, len(requests)+1-maxRequests):], request), nil
	})
	return request.Code, err
}

// Waiting returns the requests that nobody has answered, the oldest first.
func (s Store) Waiting() ([]Request, error) {
	requests, err := s.record.Read()
	return slices.DeleteFunc(requests, func(r Request) bool { return s.expired(r) || r.ApprovedBy != "" }), err
}

// Grant approves one run of the request that a person was shown.
func (s Store) Grant(shown Request, by string) error {
	return s.update(func(requests []Request) ([]Request, error) {
		i := indexOf(requests, shown.Code)
		if i < 0 || requests[i].Key != shown.Key {
			return nil, errors.New("the request has expired: have the action tried again")
		}
		requests[i].ApprovedBy, requests[i].Expires = by, s.now().Add(Lifetime)
		return requests, nil
	})
}

// Drop forgets a request.
func (s Store) Drop(code string) error {
	return s.update(func(requests []Request) ([]Request, error) {
		return slices.DeleteFunc(requests, func(r Request) bool { return r.Code == code }), nil
	})
}

// Spend uses up an approval of key and returns who gave it, or "" if there is none. Only one of several
// concurrent callers gets it, unless they pass the same proposal id.
func (s Store) Spend(key, proposal string) (by string, err error) {
	approves := func(r Request) bool {
		return r.Key == key && r.ApprovedBy != "" && (r.SpentOn == "" || r.SpentOn == proposal)
	}
	if requests, err := s.record.Read(); !slices.ContainsFunc(requests, approves) {
		return "", err
	}
	err = s.update(func(requests []Request) ([]Request, error) {
		i := slices.IndexFunc(requests, approves)
		if i < 0 {
			return requests, nil
		}
		if by = requests[i].ApprovedBy; proposal == "" {
			return slices.Delete(requests, i, i+1), nil
		}
		if requests[i].SpentOn == "" {
			requests[i].SpentOn, requests[i].Expires = proposal, s.now().Add(reuseWindow)
		}
		return requests, nil
	})
	if err != nil {
		return "", err
	}
	return by, nil
}

func (s Store) update(change func([]Request) ([]Request, error)) error {
	return s.record.Update(func(requests *[]Request) (err error) {
		*requests, err = change(slices.DeleteFunc(*requests, s.expired))
		return err
	})
}

func (s Store) expired(r Request) bool {
	return !s.now().Before(r.Expires)
}

func indexOf(requests []Request, code string) int {
	return slices.IndexFunc(requests, func(r Request) bool { return r.Code == code })
}
