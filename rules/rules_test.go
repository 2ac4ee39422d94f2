package rules

import (
	"reflect"
	"slices"
	"testing"

	"github.com/progent-guard/guard/rules/internal/judge"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/rules/internal/prove"
	"github.com/progent-guard/guard/rules/internal/sandboxpaths"
)

func TestConstantsAgreeWithTheInternalOnes(t *testing.T) {
	for exported, internal := range map[any]any{
		Allow: policy.Allow, Checkpoint: policy.Checkpoint, Substitute: policy.Substitute,
		Ask: policy.Ask, Deny: policy.Deny, Terminate: policy.Terminate,
		BuiltIn: policy.BuiltIn, Machine: policy.Machine, User: policy.User,
		Repository: policy.Repository, Flag: policy.Flag, Task: policy.Task,
		Project: policy.Project, Temp: policy.Temp, Cache: policy.Cache,
		Device: policy.Device, Disk: policy.Disk, Outside: policy.Outside,
		FileName: policy.FileName,
	} {
		if reflect.ValueOf(internal).Convert(reflect.TypeOf(exported)).Interface() != exported {
			t.Errorf("%T is %#v, but %T is %#v", exported, exported, internal, internal)
		}
	}
}

// The compiler checks the other structs, which are converted directly.
func TestStructsAgreeWithTheInternalOnes(t *testing.T) {
	fields := func(value any) (names []string) {
		for field := range reflect.TypeOf(value).Fields() {
			names = append(names, field.Name)
		}
		return names
	}
	for _, pair := range [][2]any{
		{Judgement{}, judge.Judgement{}}, {Result{}, judge.Result{}}, {Layer{}, policy.Layer{}},
		{Widening{}, prove.Widening{}}, {Bounds{}, sandboxpaths.Bounds{}},
	} {
		if exported, internal := fields(pair[0]), fields(pair[1]); !slices.Equal(exported, internal) {
			t.Errorf("%T has %v, but %T has %v", pair[0], exported, pair[1], internal)
		}
	}
}
