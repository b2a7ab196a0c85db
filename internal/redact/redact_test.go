package redact

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/why"
)

const secret = "secret.a"

// harmless lists the fields whose text is linkbisect's or a tool's, and never the build's.
var harmless = strings.Fields(
	`Account.Linker Machine Budget Phase Tool Mode Kind Basis CauseKind CauseBasis GroupedBy Ablated
	Model In Purpose Phases.key DeviceBytes.key Confirmation.Verdict Interactions.Cause Passes.Name
	Wall.Parallel Wall.Failure Architectures.Name Embedded.Name LargestDebug.Name Fixes.Architectures
	Alternatives.Name Shortcuts.Name Variant.Name Flags.Loss PeakBasis`,
)

// visit calls a function with every string that a report can show, and with the last two names of its path. If it is
// to fill, it first gives every list, map and pointer one element.
func visit(v reflect.Value, parent, name string, fill bool, call func(v reflect.Value, parent, name string)) {
	switch v.Kind() {
	case reflect.String:
		call(v, parent, name)
	case reflect.Pointer:
		if fill {
			v.Set(reflect.New(v.Type().Elem()))
		}
		if !v.IsNil() {
			visit(v.Elem(), parent, name, fill, call)
		}
	case reflect.Slice:
		if fill {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		for i := range v.Len() {
			visit(v.Index(i), parent, name, fill, call)
		}
	case reflect.Map:
		if fill {
			v.Set(reflect.MakeMap(v.Type()))
			v.SetMapIndex(reflect.ValueOf(secret), reflect.Zero(v.Type().Elem()))
		}
		for _, key := range v.MapKeys() {
			call(key, name, "key")
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				visit(value, name, field.Name, fill, call)
			}
		}
	}
}

// A field that is added to a document fails this test until it is redacted, or listed as harmless.
func TestEveryFieldIsRedacted(t *testing.T) {
	var all struct {
		Run       result.Result
		Whole     result.Whole
		Libraries []why.Library
	}
	root := reflect.ValueOf(&all).Elem()
	visit(root, "", "", true, func(v reflect.Value, _, _ string) {
		if v.CanSet() {
			v.SetString(secret)
		}
	})
	key := NewKey()
	key.Learn(&all.Run)
	key.Libraries(all.Libraries)
	key.Run(&all.Run)
	key.Whole(&all.Whole)
	visit(root, "", "", false, func(v reflect.Value, parent, name string) {
		isHarmless := slices.Contains(harmless, name) || slices.Contains(harmless, parent+"."+name)
		if strings.Contains(v.String(), "secret") && !isHarmless {
			t.Errorf("%s.%s is %q", parent, name, v)
		}
	})
}
