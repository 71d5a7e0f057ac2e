"""The main paths of the other modules, in Firefox."""

import pytest

from harness import Sandbox
from harness.browser import firefox
from web import test_log_views, test_navigation, test_serving, test_views

test_overview = test_views.test_the_overview_shows_nodes_holders_and_charts
test_traceback = test_views.test_the_overview_leads_to_a_traceback_and_its_log
test_page_of_a_task = test_views.test_a_tasks_page_has_its_attempts_transitions_and_relatives
test_markup = test_views.test_markup_from_the_cluster_stays_text
test_table = test_views.test_a_table_is_filtered_sorted_and_shared_by_keyboard
test_timeline = test_views.test_the_timeline_aggregates_zooms_and_opens_a_task
test_sql = test_views.test_the_sql_console_runs_its_examples_and_names_mistakes
test_scrolling = test_navigation.test_next_starts_at_the_top_and_back_returns_to_my_place
test_phone = test_navigation.test_every_view_is_readable_on_a_phone
test_log = test_log_views.test_a_log_is_followed_in_place
test_recording = test_serving.test_a_recording_opens


@pytest.fixture(scope="module")
def browser():
    with Sandbox() as sandbox, firefox(sandbox) as launched:
        yield launched


@pytest.fixture
def ui(scene, tab):
    tab.enter(scene.dashboard, scene.token)
    return tab
