package browser_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// description is what a provider says of one call. A nil schema allows anything.
type description struct {
	provider       string
	request, reply *jsonschema.Schema
}

func (d description) check(t testing.TB, schema *jsonschema.Schema, body []byte) {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err == nil && schema != nil {
		err = schema.Validate(value)
	}
	if err != nil {
		t.Errorf("%s's description does not allow this: %v\n%.2000s", d.provider, err, body)
	}
}

func describedByOpenAI(t testing.TB) description {
	if openAI().request == nil {
		t.Log("../shared is not beside the checkout, so requests are not checked against OpenAI's OpenAPI document")
	}
	return openAI()
}

var openAI = sync.OnceValue(func() description {
	document := filepath.Join(testenv.Root(), "..", "shared", "providers", "specs", "openai-trimmed.openapi.json")
	if _, err := os.Stat(document); errors.Is(err, fs.ErrNotExist) {
		return description{provider: "OpenAI"}
	}
	compiler, schemas := jsonschema.NewCompiler(), document+"#/components/schemas/"
	return description{
		"OpenAI", compiler.MustCompile(schemas + "CreateChatCompletionRequest"),
		compiler.MustCompile(schemas + "CreateChatCompletionResponse"),
	}
})

func describedByAnthropic() description {
	return description{provider: "Anthropic", request: jsonschema.NewCompiler().MustCompile("testdata/anthropic-request.schema.json")}
}
