package mcp

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/approval"
)

const (
	// maxQuestions bounds the calls that wait for a person. Further ones get an approval code.
	maxQuestions  = 64
	inputRequired = "input_required"
	// formKey is the key of guard's question in a stateless call's inputRequests.
	formKey = "guard"
	form    = `{"type":"object","required":["allow"],` +
		`"properties":{"allow":{"type":"string","title":"Allow it?","enum":["no","once","session"]}}}`
)

// A question is a call that waits for a person.
type question struct {
	// asked is a copy of the call at the time of the question.
	asked   call
	replies chan reply
}

type reply struct {
	answer guard.Answer
	// retry is the repeated call in which a stateless client sent the answer.
	retry *call
	// withdrawn is set if the client cancelled the call.
	withdrawn bool
}

// A continuation is an approved call for which the server requested more input. When the client repeats the
// call, the person is not asked again.
type continuation struct {
	tool, args, state, message string
}

// showsForms reports whether a client's capabilities include form elicitation. An empty elicitation object does.
func showsForms(capabilities object) bool {
	modes, err := parseObject(capabilities.get("elicitation"))
	return err == nil && (len(modes) == 0 || modes.get("form") != nil)
}

// answerIn requires an explicit choice for a yes, because some clients accept an empty form automatically.
func answerIn(result object) guard.Answer {
	switch action, choice := result.text("action"), result.child("content").text("allow"); {
	case action == "accept" && choice == "once":
		return guard.Once
	case action == "accept" && choice == "session":
		return guard.ForSession
	case action == "accept" && choice == "no", action == "decline":
		return guard.No
	}
	return guard.Nobody
}

// ask sends a question to the client's user, and lets other messages pass while it waits. A stateful client
// gets an elicitation request. A stateless one gets the question as the call's result, and answers by calling
// again.
func (r *relay) ask(c *call, q guard.Question) guard.Answer {
	if r.continues(continuation{c.tool, string(c.args), c.params.text("requestState"), q.Message}) {
		return guard.Once
	}
	id, open := r.newID(), &question{asked: *c, replies: make(chan reply)}
	if !r.open(id, open) {
		return guard.Nobody
	}
	params := object{{"message", quote(q.Text)}, {"requestedSchema", json.RawMessage(form)}}
	if c.stateless {
		input := object{{"method", quote(methodElicit)}, {"params", params.with("mode", quote("form")).json()}}
		r.client.send(response(c.id, object{
			{"resultType", quote(inputRequired)}, {"inputRequests", object{{formKey, input.json()}}.json()},
			{"requestState", quote(id)},
		}))
		c.id = nil
	} else {
		r.client.send(request(quote(id), methodElicit, params))
	}
	r.releaseReader(c)

	got, answered := r.await(id, open)
	c.blocksReader = answered
	if !c.stateless && (!answered || got.withdrawn) {
		r.client.send(request(nil, methodCancelled, object{{"requestId", quote(id)}}))
	}
	switch {
	case got.withdrawn:
		c.id = nil
	case got.retry != nil:
		// Restore the server's own state and inputs, which guard's question had replaced.
		params := got.retry.params.with("arguments", c.args)
		for _, key := range []string{"requestState", "inputResponses"} {
			params = params.with(key, c.params.get(key))
		}
		c.message = newMessage(got.retry.with("params", params.json()))
	}
	return got.answer
}

// open registers a question, and reports whether the client can show it.
func (r *relay) open(id string, q *question) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	able := r.elicits.Load()
	if q.asked.stateless {
		able = showsForms(q.asked.params.child("_meta").child(metaCapabilities))
	}
	// Unless the call blocks the reader, the client's stream may have ended, and nothing would close the question.
	if !able || !q.asked.blocksReader || q.asked.id == nil || len(r.questions) >= maxQuestions {
		return false
	}
	r.questions[id] = q
	return true
}

func (r *relay) await(id string, q *question) (got reply, answered bool) {
	select {
	case got = <-q.replies:
		return got, true
	case <-time.After(approval.Lifetime):
	}
	if r.close(id) == nil {
		return <-q.replies, true // the answer came at the last moment
	}
	return reply{}, false
}

func (r *relay) close(id string) *question {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := r.questions[id]
	delete(r.questions, id)
	return q
}

func (r *relay) openQuestions() map[string]*question {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.questions)
}

// answer passes a reply to the call that waits under id, and blocks until that call is settled. It reports
// whether there was such a call.
func (r *relay) answer(id string, with reply) bool {
	q := r.close(id)
	if q != nil {
		q.replies <- with
		<-r.resumeReader
	}
	return q != nil
}

// onRetry handles a stateless client's answer. It is valid once, and only for the call that was shown.
func (r *relay) onRetry(c *call) {
	id := c.params.text("requestState")
	q := r.openQuestions()[id]
	same := q != nil && q.asked.tool == c.tool && sameJSON(q.asked.args, c.args)
	if !same || !r.answer(id, reply{answer: answerIn(c.params.child("inputResponses").child(formKey)), retry: c}) {
		r.refuseInput(c, errors.New("it answers a question that has expired, or was about another call"))
	}
}

func sameJSON(a, b json.RawMessage) bool {
	// Encoding a RawMessage normalises its white space.
	compactA, _ := json.Marshal(a)
	compactB, _ := json.Marshal(b)
	return string(compactA) == string(compactB)
}

// withdraw ends the question about a request that the client has cancelled, and reports whether there was one.
func (r *relay) withdraw(key string) bool {
	for id, q := range r.openQuestions() {
		if !q.asked.stateless && idKey(q.asked.id) == key {
			return r.answer(id, reply{answer: guard.No, withdrawn: true})
		}
	}
	return false
}

// expect records a continuation, dropping the oldest if there are too many.
func (r *relay) expect(next continuation) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resumable = append(r.resumable[max(0, len(r.resumable)+1-maxQuestions):], next)
}

// continues reports whether a call is a recorded continuation, and consumes the record.
func (r *relay) continues(this continuation) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.Index(r.resumable, this)
	if i >= 0 {
		r.resumable = slices.Delete(r.resumable, i, i+1)
	}
	return i >= 0
}
