// Talks to pmud through the Varlink project's Go library, and prints what it learns as JSON.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"

	"github.com/varlink/go/varlink"
	"github.com/varlink/go/varlink/idl"
)

type object = map[string]interface{}

var background = context.Background()

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// The methods of each interface, as the library's own parser reads its description.
func introspect(connection *varlink.Connection) object {
	var vendor, product, version, url string
	var interfaces []string
	check(connection.GetInfo(background, &vendor, &product, &version, &url, &interfaces))

	methods := map[string][]string{}
	for _, name := range interfaces {
		parsed := must(idl.New(must(connection.GetInterfaceDescription(background, name))))
		for _, method := range parsed.Methods {
			methods[parsed.Name] = append(methods[parsed.Name], method.Name)
		}
	}
	return object{"product": product, "version": version, "methods": methods}
}

// The name of the error that a call gives.
func refusal(connection *varlink.Connection, method string, parameters object) string {
	err := connection.Call(background, method, parameters, &object{})
	if err == nil {
		return ""
	}
	return err.Error()
}

func watch(connection *varlink.Connection, count int) []object {
	receive := must(connection.Send(background, "io.pmud.Watch", object{"by": "machine"}, varlink.More))
	replies := make([]object, count)
	for i := range replies {
		if must(receive(background, &replies[i]))&varlink.Continues == 0 {
			log.Fatal("the stream ended")
		}
	}
	return replies
}

func main() {
	connection := must(varlink.NewConnection(background, "unix:"+os.Args[1]))
	defer connection.Close()

	seen := introspect(connection)
	var status object
	check(connection.Call(background, "io.pmud.Status", nil, &status))
	seen["status"] = status
	seen["unknown method"] = refusal(connection, "io.pmud.Nothing", nil)
	seen["unknown event"] = refusal(connection, "io.pmud.History", object{"events": []string{"nothing"}})
	seen["watched"] = watch(connection, 3)
	check(json.NewEncoder(os.Stdout).Encode(seen))
}
