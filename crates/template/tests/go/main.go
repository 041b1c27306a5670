// Fills in what Go's own text/template makes of each case, in the world that against_go.rs describes.
//
//	go run main.go ../../src/functions/names.rs cases.json
package main

import (
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"strings"
	"text/template"
)

type example struct {
	Text  string  `json:"text"`
	Left  string  `json:"left,omitempty"`
	Right string  `json:"right,omitempty"`
	Go    *string `json:"go"` // null where the case calls a function that is only a name here
}

type item struct{ Key, Value string }

func (it item) String() string { return it.Value }

type instance struct {
	ID, Name, Address, Node string
	Port                    int
	Tags                    []string
}

var errOnlyAName = errors.New("only a name")

func functions(names string) template.FuncMap {
	all := template.FuncMap{}
	stub := func(...any) (any, error) { return nil, errOnlyAName }
	own, sprig, _ := strings.Cut(names, "const SPRIG")
	sprig, _, _ = strings.Cut(sprig, ";")
	_, own, _ = strings.Cut(own, "urlquery:")
	for _, match := range regexp.MustCompile(`(\w+):`).FindAllStringSubmatch(own, -1) {
		all[match[1]] = stub
	}
	for _, name := range regexp.MustCompile(`\w+`).FindAllString(sprig, -1) {
		all["sprig_"+name] = stub
	}
	instances := func(...any) []instance {
		return []instance{{"a", "db", "10.0.0.1", "n", 80, []string{"x"}}, {"b", "db", "10.0.0.2", "n", 81, []string{"x"}}}
	}
	all["service"], all["nomadService"], all["services"], all["nomadServices"] = instances, instances, stub, stub
	all["env"] = func(name string) string { return "env-" + name }
	all["key"] = func(string) string { return "value" }
	all["toLower"], all["toUpper"] = strings.ToLower, strings.ToUpper
	all["nomadVar"] = func(string) map[string]item { return map[string]item{"user": {"user", "web"}} }
	all["secret"] = func(words ...string) (any, error) {
		if len(words) > 1 {
			return nil, errOnlyAName
		}
		data := map[string]any{"user": "web", "data": map[string]any{"user": "web"}}
		return struct{ Data map[string]any }{data}, nil
	}
	return all
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	all := functions(string(must(os.ReadFile(os.Args[1]))))
	var cases []example
	must(0, json.Unmarshal(must(os.ReadFile(os.Args[2])), &cases))
	for i, it := range cases {
		var out strings.Builder
		parsed, err := template.New("").Delims(it.Left, it.Right).Funcs(all).Option("missingkey=zero").Parse(it.Text)
		if err == nil {
			err = parsed.Execute(&out, nil)
		}
		result := out.String()
		if err != nil {
			result = "error: " + err.Error()
		}
		cases[i].Go = &result
		if errors.Is(err, errOnlyAName) {
			cases[i].Go = nil
		}
	}
	file := json.NewEncoder(must(os.Create(os.Args[2])))
	file.SetEscapeHTML(false)
	file.SetIndent("", "  ")
	must(0, file.Encode(cases))
}
