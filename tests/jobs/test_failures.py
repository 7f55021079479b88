"""What the user is told of a failed Hadoop job."""

import pytest

from shardtag.jobs.runners.failures import explain_failure

CONTAINER = "Container [pid=7,containerID=c_1] is running"


@pytest.mark.parametrize(
    ("cause", "advice"),
    [
        (f"{CONTAINER} 9B beyond the 'PHYSICAL' memory limit. 2 GB of 3 GB virtual memory used.", "physical memory: r"),
        (f"{CONTAINER} 9B beyond the 'VIRTUAL' memory limit. 1 GB of 2 GB physical memory used.", "vmem-pmem-ratio"),
        (f"{CONTAINER} beyond virtual memory limits. Exit code is 137", "vmem-pmem-ratio"),
        (f"AM Container for a_1 exited with exitCode: -104 {CONTAINER} beyond physical memory limits", "am.resource"),
        ("Error: Java heap space", "raise -Xmx in mapreduce.map.java.opts"),
        ("Error: java.lang.RuntimeException: subprocess failed with code 137", "killed from outside"),
        ("Error: java.lang.RuntimeException: subprocess failed with code 127", "cannot run Python"),
        ("Job job_1_0001 failed with state KILLED due to: Application killed by user.", "Someone killed it"),
    ],
)
def test_a_failed_job_is_explained_without_the_noise(cause, advice):
    noise = ["map 0% reduce 0%", "\tat org.apache.Error.run(Error.java:1)", "\t|- 7 (python) Error", "\tKilled tasks=2"]
    headline, *rest = str(explain_failure("title", "\n".join([*noise, cause, *noise]), {})).splitlines()
    assert advice in headline
    assert rest == [f"  {cause}"]


@pytest.mark.parametrize("cause", ["Task failed task_1_m_000000, Error: Java heap space", "Error: Timed out"])
def test_an_attempts_error_does_not_hide_what_hadoop_says(cause):
    message = str(explain_failure("title", cause, {"task_1_m_000000": "a passing fault"}))
    assert cause in message
    assert "a passing fault" in message


def test_an_error_that_a_retry_got_past_is_not_blamed():
    errors = {"task_1_m_000000": "a passing fault", "task_1_m_000001": "the lasting fault"}
    assert str(explain_failure("title", "FAILED due to: Task failed task_1_m_000001", errors)) == "the lasting fault"
    assert "Someone killed it" in str(explain_failure("title", "Job j failed with state KILLED", errors))
