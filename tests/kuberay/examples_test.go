// Checks rayscope with KubeRay's own types, validation and client. test_kuberay.py runs these.
package kuberay

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"github.com/ray-project/kuberay/ray-operator/controllers/ray/utils"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func setting(t *testing.T, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf("%s is not set. Run `make test-kuberay`.", name)
	}
	return value
}

func exampleText(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(setting(t, "EXAMPLES"), "kuberay.yaml"))
	must(t, err)
	return string(text)
}

// decodeAndValidate refuses unknown and repeated fields, and what KubeRay's operator would refuse.
func decodeAndValidate(text string) ([]runtime.Object, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(rayv1.AddToScheme, corev1.AddToScheme, appsv1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
	documents := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	var objects []runtime.Object
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		object, _, err := decoder.Decode(document, nil, nil)
		if cluster, isCluster := object.(*rayv1.RayCluster); isCluster && err == nil {
			err = errors.Join(
				utils.ValidateRayClusterMetadata(cluster.ObjectMeta),
				utils.ValidateRayClusterSpec(&cluster.Spec, cluster.Annotations),
			)
		}
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
}

func TestExampleIsValid(t *testing.T) {
	objects, err := decodeAndValidate(exampleText(t))
	must(t, err)
	hasCluster := slices.ContainsFunc(objects, func(object runtime.Object) bool {
		_, isCluster := object.(*rayv1.RayCluster)
		return isCluster
	})
	if !hasCluster {
		t.Fatal("the example has no RayCluster")
	}
}

func TestExampleWithAMistakeIsRefused(t *testing.T) {
	for _, mistake := range []struct{ right, wrong, complaint string }{
		{"maxReplicas:", "maximumReplicas:", "unknown field"},
		{"readinessProbe:", "readyProbe:", "unknown field"},
		{"name: RAYSCOPE_ARCHIVE,", "name: RAY_REDIS_ADDRESS,", "fault tolerance"},
		{"name: observed", "name: 1.observed", "DNS1035"},
	} {
		_, err := decodeAndValidate(strings.ReplaceAll(exampleText(t), mistake.right, mistake.wrong))
		if err == nil || !strings.Contains(err.Error(), mistake.complaint) {
			t.Errorf("%q gave %v", mistake.wrong, err)
		}
	}
}
