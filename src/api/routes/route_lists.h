#pragma once

#include "api/route.h"

// Each function has a file of its own. The first route that matches a path answers it.

namespace rayscope {

void add_about_routes(std::vector<Route>& routes);
void add_state_routes(std::vector<Route>& routes);
void add_ray_state_routes(std::vector<Route>& routes);
void add_log_routes(std::vector<Route>& routes);
void add_cluster_routes(std::vector<Route>& routes);
void add_doctor_routes(std::vector<Route>& routes);
void add_report_routes(std::vector<Route>& routes);
void add_job_routes(std::vector<Route>& routes);
void add_stack_routes(std::vector<Route>& routes);
void add_process_routes(std::vector<Route>& routes);
void add_sample_routes(std::vector<Route>& routes);
void add_ray_status_routes(std::vector<Route>& routes);
void add_sql_routes(std::vector<Route>& routes);
void add_timeline_routes(std::vector<Route>& routes);
void add_lane_routes(std::vector<Route>& routes);
void add_chart_routes(std::vector<Route>& routes);

}  // namespace rayscope
