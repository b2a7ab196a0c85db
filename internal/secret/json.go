package secret

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
)

var (
	// jsonString takes in the colon after a key.
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*":?`)
	namedMark  = regexp.MustCompile(`\[redacted:([^\]"]+)\]`)
)

// ConcealJSON puts its variable's name for each credential in the strings of a document.
func ConcealJSON(data []byte) []byte {
	mayHold := func(c credential) bool {
		return bytes.Contains(data, []byte(c.value)) || !bytes.Equal(inJSON(c.value), []byte(c.value))
	}
	if !slices.ContainsFunc(credentials(), mayHold) && !bytes.Contains(data, []byte("://")) {
		return data
	}
	return jsonString.ReplaceAllFunc(data, func(found []byte) []byte {
		literal, isKey := bytes.CutSuffix(found, []byte(":"))
		var s string
		// A key is a field's name, unless it is a path.
		if (isKey && !bytes.Contains(literal, []byte("/"))) || json.Unmarshal(literal, &s) != nil {
			return found
		}
		concealed := replace(s, func(c credential) string { return "[redacted:" + c.name + "]" })
		if concealed == s {
			return found
		}
		return slices.Concat([]byte(`"`), inJSON(concealed), found[len(literal)-1:])
	})
}

// RevealJSON undoes ConcealJSON. missing names the variables that this environment lacks, whose marks stay.
func RevealJSON(data []byte) (_ []byte, missing []string) {
	if !bytes.Contains(data, []byte("[redacted:")) {
		return data, nil
	}
	all := credentials()
	data = namedMark.ReplaceAllFunc(data, func(mark []byte) []byte {
		name := string(namedMark.FindSubmatch(mark)[1])
		if i := slices.IndexFunc(all, func(c credential) bool { return c.name == name }); i >= 0 {
			return inJSON(all[i].value)
		}
		missing = append(missing, name)
		return mark
	})
	return data, missing
}

// inJSON is a string as it stands between JSON's quotes.
func inJSON(s string) []byte {
	quoted, _ := json.Marshal(s) // a string always encodes
	return quoted[1 : len(quoted)-1]
}
