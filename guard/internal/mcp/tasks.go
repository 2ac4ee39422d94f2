package mcp

import (
	"slices"
	"strings"
)

// maxTasks is how many tasks are remembered. Finished ones count, since a client may fetch a result again.
const maxTasks = 1000

// A task is a call that the server answered with a handle, and finishes later. In protocol 2025-11-25,
// tasks/result fetches its result. In the tasks extension, the result is part of its status.
type task struct {
	id  string
	end ending
}

// taskIn returns the id of the task that a call's result announces, or "".
func taskIn(result object) string {
	if result.text("resultType") == "task" {
		return result.text("taskId")
	}
	if result.get("content") != nil {
		return ""
	}
	return result.child("task").text("taskId")
}

func (r *relay) noteTask(t task) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tasks = append(r.tasks[max(0, len(r.tasks)+1-maxTasks):], t)
}

// endingOfTask has nothing to tell of a task that was started before this proxy was.
func (r *relay) endingOfTask(id string) ending {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range slices.Backward(r.tasks) {
		if t.id == id {
			return t.end
		}
	}
	return func(object, bool) string { return "" }
}

// followTask handles the answer to a request about a task.
func (r *relay) followTask(asked, answer message) message {
	switch asked.method {
	case methodTaskGet, methodTaskCancel:
		return r.followStatus(answer, "result")
	case "tasks/result":
		if result := answer.child("result"); result != nil {
			return withChild(answer, "result", r.conclude(result, r.endingOfTask(asked.child("params").text("taskId"))))
		}
	}
	return answer
}

// followStatus concludes a task's call if the status under key says that it is over. Without a result, the
// notice goes into the status message.
func (r *relay) followStatus(m message, key string) message {
	status := m.child(key)
	end := r.endingOfTask(status.text("taskId"))
	if result := status.child("result"); result != nil {
		if result = r.conclude(result, end); result != nil {
			return withChild(m, key, status.with("result", result.json()))
		}
	} else if state := status.text("status"); state == "failed" || state == "cancelled" {
		if notice := end(nil, false); notice != "" {
			text := strings.TrimSpace(status.text("statusMessage") + "\n" + notice)
			return withChild(m, key, status.with("statusMessage", quote(text)))
		}
	}
	return m
}
