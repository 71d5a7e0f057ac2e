package kuberay

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"github.com/ray-project/kuberay/ray-operator/controllers/ray/utils/dashboardclient"
	"github.com/ray-project/kuberay/ray-operator/controllers/ray/utils/types"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

type head struct {
	*testing.T
	client dashboardclient.RayDashboardClient
}

func connect(t *testing.T) *head {
	h := &head{T: t}
	h.client.InitClient(&http.Client{Timeout: 2 * time.Minute}, setting(t, "DASHBOARD_URL"))
	return h
}

func (h *head) submit(id string, spec rayv1.RayJobSpec) {
	h.Helper()
	given, err := h.client.SubmitJob(h.Context(), &rayv1.RayJob{Spec: spec, Status: rayv1.RayJobStatus{JobId: id}})
	must(h.T, err)
	if given != id {
		h.Fatalf("the job %q was given the id %q", id, given)
	}
}

func (h *head) waitUntil(what string, condition func() bool) {
	h.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			h.Fatalf("gave up waiting for %s", what)
		}
	}
}

// The operator submits again if a job is not found, so that must never happen on the way.
func (h *head) waitForStatus(id string, status rayv1.JobStatus) (job *types.RayJobInfo) {
	h.Helper()
	h.waitUntil(string(status), func() bool {
		var err error
		job, err = h.client.GetJobInfo(h.Context(), id)
		must(h.T, err)
		return job.JobStatus == status || rayv1.IsJobTerminal(job.JobStatus)
	})
	if job.JobStatus != status {
		h.Fatalf("expected %s: %+v", status, job)
	}
	return job
}

func (h *head) waitForLog(id, text string) {
	h.Helper()
	h.waitUntil(text, func() bool {
		log, err := h.client.GetJobLog(h.Context(), id)
		must(h.T, err)
		return log != nil && strings.Contains(*log, text)
	})
}

func (h *head) lists(id string) bool {
	h.Helper()
	jobs, err := h.client.ListJobs(h.Context())
	must(h.T, err)
	return slices.ContainsFunc(*jobs, func(job types.RayJobInfo) bool { return job.SubmissionId == id })
}

// The operator knows a missing job by this kind of error.
func (h *head) expectMissing(id string) {
	h.Helper()
	if job, err := h.client.GetJobInfo(h.Context(), id); !apierrors.IsBadRequest(err) {
		h.Fatalf("the missing job %q gave %+v and %v", id, job, err)
	}
}

func TestJobSucceedsAndIsDeleted(t *testing.T) {
	h := connect(t)
	const entrypoint = `python -c "import os, ray; ray.init(); print('said', os.environ['WORD'])"`
	h.submit("succeeds", rayv1.RayJobSpec{
		Entrypoint:        entrypoint,
		RuntimeEnvYAML:    "env_vars: {WORD: hello}",
		Metadata:          map[string]string{"team": "search"},
		EntrypointNumCpus: 0.5,
	})
	job := h.waitForStatus("succeeds", rayv1.JobStatusSucceeded)
	if job.Entrypoint != entrypoint || job.SubmissionId != "succeeds" || job.JobId == "" ||
		job.Metadata["team"] != "search" || job.RuntimeEnv["env_vars"] == nil ||
		job.StartTime == 0 || job.EndTime < job.StartTime {
		t.Fatalf("%+v", job)
	}
	h.waitForLog("succeeds", "said hello")
	if !h.lists("succeeds") {
		t.Fatal("the job is not listed")
	}

	// The operator stops a job before it deletes it, even one that has ended.
	must(t, h.client.StopJob(t.Context(), "succeeds"))
	must(t, h.client.DeleteJob(t.Context(), "succeeds"))
	h.expectMissing("succeeds")
	if h.lists("succeeds") {
		t.Fatal("the deleted job is still listed")
	}
}

func TestJobFails(t *testing.T) {
	h := connect(t)
	h.submit("fails", rayv1.RayJobSpec{Entrypoint: "echo out of luck; exit 3"})
	job := h.waitForStatus("fails", rayv1.JobStatusFailed)
	if !strings.Contains(job.Message, "exit code 3") || job.ErrorType == nil || job.EndTime == 0 {
		t.Fatalf("%+v", job)
	}
	h.waitForLog("fails", "out of luck")
}

func TestJobIsStopped(t *testing.T) {
	h := connect(t)
	h.submit("waits", rayv1.RayJobSpec{Entrypoint: "echo waiting; sleep 600"})
	h.waitForStatus("waits", rayv1.JobStatusRunning)
	h.waitForLog("waits", "waiting")

	again := types.RayJobRequest{Entrypoint: "true", SubmissionId: "waits"}
	_, err := h.client.SubmitJobReq(t.Context(), &again)
	if err == nil || !strings.Contains(err.Error(), "Please use a different submission_id") {
		t.Fatalf("a second job with the same id gave %v", err)
	}

	must(t, h.client.StopJob(t.Context(), "waits"))
	h.waitForStatus("waits", rayv1.JobStatusStopped)
}

func TestJobIsMissing(t *testing.T) {
	h := connect(t)
	h.expectMissing("never-submitted")
	if log, err := h.client.GetJobLog(t.Context(), "never-submitted"); log != nil || err != nil {
		t.Fatalf("its log gave %v and %v", log, err)
	}
	if h.client.StopJob(t.Context(), "never-submitted") == nil {
		t.Fatal("it was stopped")
	}
}
