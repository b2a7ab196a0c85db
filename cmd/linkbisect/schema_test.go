package main

import (
	"bytes"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// violations holds a result against the schema. The published one admits the fields of later
// releases; here it admits none, so that it cannot fall behind.
func violations(t *testing.T, result []byte) error {
	t.Helper()
	text := read(t, "../../docs/result.schema.json")
	strict, err := jsonschema.UnmarshalJSON(strings.NewReader(strings.ReplaceAll(string(text), `"required":`, `"additionalProperties": false, "required":`)))
	compiler := jsonschema.NewCompiler()
	if compiler.AssertFormat(); err == nil {
		err = compiler.AddResource("result.json", strict)
	}
	if err != nil {
		t.Fatal(err)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(result))
	if err != nil {
		return err
	}
	return compiler.MustCompile("result.json").Validate(document)
}

// Every other test's results are held against the schema too, as readResult reads them.
func TestTheSchemaTellsAResultFromADamagedOne(t *testing.T) {
	t.Parallel()
	result := string(mustRun(t, ".", "linkbisect", "report", "--format=json", "testdata/saved/format-1/runs/week-2"))
	if err := violations(t, []byte(result)); err != nil {
		t.Fatal(err)
	}
	for old, damage := range map[string]string{`"low"`: `"lower"`, `"basis": "measured"`: `"basis": "guessed"`, `"culprit": true`: `"culprit": 1`, `"firm"`: `"new": 1, "firm"`} {
		if violations(t, []byte(strings.Replace(result, old, damage, 1))) == nil {
			t.Errorf("%s is admitted", damage)
		}
	}
}
