package shellparse

import (
	"reflect"
	"slices"
	"testing"

	"github.com/progent-guard/guard/shellparse/internal/effect"
)

// TestEveryFieldIsExported fails when the analysis gains a field that the conversion leaves behind.
func TestEveryFieldIsExported(t *testing.T) {
	var e effect.Effect
	fill(reflect.ValueOf(&e).Elem())
	exported := exportEffect(&e)
	setLater := []string{"Tool", "Args", "Onto", "Env", "plain", "origins", "guessedTargets"}
	for _, got := range []reflect.Value{
		reflect.ValueOf(exported), reflect.ValueOf(*exported.Command), reflect.ValueOf(exported.Command.Words[0]),
	} {
		for field, content := range got.Fields() {
			if content.IsZero() && !slices.Contains(setLater, field.Name) {
				t.Errorf("%s.%s is not set", got.Type(), field.Name)
			}
		}
	}
	for field := range reflect.TypeOf(e).Fields() {
		if _, ok := reflect.TypeOf(exported).FieldByName(field.Name); !ok && field.Name != "Filter" && field.Name != "Plain" {
			t.Errorf("Effect has no field %s", field.Name)
		}
	}
}

// fill makes every part of a value non-zero.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString("x")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int:
		v.SetInt(1)
	case reflect.Func:
		v.Set(reflect.MakeFunc(v.Type(), nil))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	default:
		for _, field := range v.Fields() {
			fill(field)
		}
	}
}
