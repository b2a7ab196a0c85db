package main

import (
	"bytes"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// strictSchema admits no field that it does not list, so that it cannot fall behind. The published one admits the
// fields
// of later releases.
var strictSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	published, err := os.ReadFile("../../docs/result.schema.json")
	if err != nil {
		return nil, err
	}
	text := strings.ReplaceAll(string(published), `"required":`, `"additionalProperties": false, "required":`)
	strict, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("result.json", strict); err != nil {
		return nil, err
	}
	return compiler.Compile("result.json")
})

// violations holds a result against the schema.
func violations(t *testing.T, result []byte) error {
	t.Helper()
	schema, err := strictSchema()
	if err != nil {
		t.Fatal(err)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(result))
	if err != nil {
		return err
	}
	return schema.Validate(document)
}

// Every other test's results are held against the schema too, as readResult reads them.
func TestTheSchemaTellsAResultFromADamagedOne(t *testing.T) {
	t.Parallel()
	result := string(linkbisect(t, ".", "report", "--format=json", "testdata/saved/format-1/runs/week-2"))
	if err := violations(t, []byte(result)); err != nil {
		t.Fatal(err)
	}
	for old, damage := range map[string]string{
		`"low"`:               `"lower"`,
		`"basis": "measured"`: `"basis": "guessed"`,
		`"culprit": true`:     `"culprit": 1`,
		`"firm"`:              `"new": 1, "firm"`,
	} {
		if violations(t, []byte(strings.Replace(result, old, damage, 1))) == nil {
			t.Errorf("%s is admitted", damage)
		}
	}
}
